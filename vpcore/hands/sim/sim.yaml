# A thumb and two fingers in coloured skins, after the hand of "Dream to posture". Millimetres and degrees.
name: sim
views:
  front: {depth_range: [0.2, 0.56]}
  diagonal: {depth_range: [0.2, 0.56]}
simulation:
  palm:
    - {centre: [0, 1, -38], size: [58, 26, 88], squareness: 0.6, colour: &shell [0.9, 0.88, 0.84]}
    - {centre: [20, -5, -56], size: [40, 32, 52], rotation: [0, 25, 0], squareness: 0.15, colour: *shell}
    - {centre: [0, 3, -125], size: [46, 32, 130], squareness: 0.45, colour: [0.55, 0.56, 0.6]}
  fingers:
    thumb:
      base: [28, -10, -52]
      rotation: [0, 40, -50]
      lengths: [40, 32, 26]
      radius: 10.5
      colour: [0.95, 0.3, 0.25]
      ranges: [[-25, 25], [0, 55], [0, 60], [0, 60]]
      postures: 14
      tendons: &routing  # moment arms at abduction, base, first and second knuckle
        extensor: [0, -6, -5, -3]
        left: [5, 3, 0, 0]
        right: [-5, 3, 0, 0]
        flexor: [0, 3, 4, 0]
        deep_flexor: [0, 3, 3, 4]
    index:
      base: [14, 0, 2]
      rotation: [0, 4, 0]
      lengths: [44, 29, 24]
      colour: [0.3, 0.8, 0.35]
      ranges: &ranges [[-20, 20], [0, 80], [0, 85], [0, 60]]
      tendons: *routing
    middle:
      base: [-14, 0, 2]
      rotation: [0, -4, 0]
      lengths: [47, 32, 25]
      colour: [0.3, 0.5, 0.98]
      ranges: *ranges
      tendons: *routing
  cameras:
    front: {azimuth: 0, elevation: 10, target: [16, -20, 16], field_of_view: 32}
    diagonal: {azimuth: 55, elevation: 20, target: [10, -35, 16], field_of_view: 32}
