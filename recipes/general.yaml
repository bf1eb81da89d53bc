# A mixture for any part. It names no category and takes what it finds.
format: 2
count: 2500
size: 320
crop: true
defects_per_image: [1, 4]
defects:
  # The part's own structure, moved or missing.
  patch:
    weight: 2.5
    shape: [blob, shard, ragged]
    size: [0.06, 0.45]
    content: elsewhere
    effects: [{type: none}, {type: brightness, amount: [0.05, 0.25]}]
    blend: lit
    stand_out: 2
  graft:
    weight: 1.25
    shape: [blob, ellipse]
    size: [0.1, 0.5]
    content: other_image
    blend: poisson
    stand_out: 2
  bend:
    weight: 2.5
    shape: ellipse
    size: [0.1, 0.45]
    aspect: [1, 2]
    place: outline
    spill: 8
    content: warp
    blend: smooth
    stand_out: 2
  chip:
    weight: 1.25
    shape: [shard, blob]
    size: [0.05, 0.45]
    place: outline
    spill: 2
    content: fracture
    dark_share: 0.4
    blend: smooth
    stand_out: 2
  split:
    weight: 1.9
    shape: [streak, fissure]
    size: [0.04, 0.3]
    aspect: [6, 20]
    place: outline
    content: tone
    dark_share: 0.6
    blend: lit
    stand_out: 4.5
  dent:
    weight: 0.8
    shape: [blob, ellipse]
    size: [0.08, 0.4]
    content: dent
    blend: smooth
    stand_out: 3
  # Lines.
  scratch:
    weight: 1.2
    shape: [hairline, scuff]
    size: [0.06, 0.3]
    aspect: [2, 8]
    content: tone
    dark_share: 0.3
    blend: lit
    stand_out: 5
  crack:
    shape: fissure
    size: [0.05, 0.35]
    aspect: [4, 12]
    content: tone
    dark_share: 0.85
    blend: lit
    stand_out: 4.5
  bold_stroke:
    weight: 0.6
    shape: streak
    size: [0.05, 0.25]
    aspect: [10, 25]
    content: tone
    blend: smooth
    stand_out: 5
  # Spots.
  tiny_speck:
    weight: 1.6
    shape: [ellipse, blob]
    width: [1.8, 6]
    height: [1.8, 4.5]
    content: tone
    dark_share: 0.8
    blend: smooth
    stand_out: 3
    min_pixels: 2
  pits:
    weight: 0.7
    shape: [pits, blob]
    size: [0.02, 0.12]
    content: tone
    dark_share: 0.8
    blend: lit
    stand_out: 4.5
  rough_gouge:
    weight: 1.2
    shape: [ragged, shard, blob]
    size: [0.04, 0.25]
    content: gouge
    blend: lit
    stand_out: 4.5
  dark_knot:
    weight: 0.5
    shape: ellipse
    size: [0.04, 0.3]
    aspect: [1, 2]
    content: knot
    blend: smooth
    stand_out: 4.5
  # Areas.
  stain:
    shape: [blob, ragged, ellipse]
    size: [0.04, 0.6]
    content: stain
    blend: feathered
    stand_out: 4.5
  rust_crust:
    weight: 0.5
    shape: ragged
    size: [0.08, 0.9]
    content: rust
    blend: smooth
    stand_out: 4.5
  dead_area:
    weight: 0.4
    shape: shard
    size: [0.1, 0.6]
    place: outline
    content: dead
    blend: smooth
    stand_out: 4.5
  smear:
    weight: 0.5
    shape: [blob, perlin]
    size: [0.08, 0.6]
    content: other_image
    blend: feathered
    stand_out: 3
  wear:
    weight: 0.6
    shape: [blob, ragged]
    size: [0.15, 0.8]
    content: same
    effects:
      - {type: gaussian_blur}
      - {type: motion_blur, amount: [5, 15]}
      - {type: brightness, amount: [0.1, 0.35]}
      - {type: gaussian_noise}
    blend: feathered
    stand_out: 2
