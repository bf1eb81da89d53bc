# Classic CutPaste (Li, Sohn, Yoon and Pfister, 2021), anywhere in the frame: the baseline.
format: 2
count: 2000
size: 256
transplant_share: 0  # CutPaste uses no real defects
mask: {method: full}
defects:
  patch:
    shape: rectangle
    size: [0.14, 0.39] # 2% to 15% of the frame
    aspect: [0.3, 3.3]
    rotation: 0
    effects: &jitter
      - type: albumentations
        name: ColorJitter
        args: {brightness: 0.1, contrast: 0.1, saturation: 0.1, hue: 0.1}
  scar:
    shape: rectangle
    width: [2, 16]
    height: [10, 25]
    rotation: [-45, 45]
    effects: *jitter
