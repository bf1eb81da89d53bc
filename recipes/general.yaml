# A mixture for any part. It names no category and takes what it finds.
format: 2
count: 2500
size: 320
crop: true
defects_per_image: [1, 4]
defects:
  patch:
    weight: 2
    shape: [blob, ellipse, rectangle]
    size: [0.05, 0.4]
    content: elsewhere
    effects: [{type: none}, {type: brightness, amount: [0.1, 0.5]}]
  graft:
    shape: [blob, ellipse]
    size: [0.1, 0.5]
    content: other_image
    blend: poisson
  smear:
    shape: [blob, perlin]
    size: [0.08, 0.6]
    content: other_image
    blend: transparent
  stain:
    weight: 2
    shape: [blob, perlin, ellipse]
    size: [0.03, 0.6]
    content: stain
    blend: feathered
  scratch:
    shape: scratch
    size: [0.08, 0.4]
    aspect: [2, 6]
    content: stain
  crack:
    shape: crack
    size: [0.08, 0.4]
    aspect: [2, 4]
    content: stain
  pits:
    shape: [pits, blob]
    size: [0.02, 0.12]
    content: stain
  dent:
    shape: [blob, ellipse]
    size: [0.1, 0.45]
    content: warp
  bend:
    weight: 2
    shape: ellipse
    size: [0.1, 0.45]
    aspect: [1, 2]
    place: outline
    spill: 8
    content: warp
  chip:
    shape: blob
    size: [0.04, 0.4]
    place: outline
    spill: 2
    content: background
  split:
    weight: 1.5
    shape: [line, crack]
    size: [0.04, 0.3]
    aspect: [6, 20]
    place: outline
    content: stain
  wear:
    shape: [blob, rectangle]
    size: [0.15, 0.9]
    content: same
    effects:
      - {type: gaussian_blur}
      - {type: motion_blur, amount: [5, 15]}
      - {type: brightness, amount: [0.1, 0.35]}
      - {type: gaussian_noise}
    blend: feathered
