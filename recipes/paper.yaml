# Object-masked CutPaste (Pei, Liu, Zhao and Sun, 2023), with the values its ablations chose.
format: 2
count: 2000
size: 256
transplant_share: 0  # the paper uses no real defects
defects:
  cutpaste:
    shape: [rectangle, ellipse, line]
    width: [2, 50]
    height: [10, 40]
    rotation: [0, 360]
    content: elsewhere
    effects:
      - {type: gaussian_blur, amount: [2, 11]}
      - {type: gaussian_noise, amount: [5, 15]}
      - {type: hue, amount: [0, 0.2]}
      - {type: brightness, amount: [0, 0.5]}
