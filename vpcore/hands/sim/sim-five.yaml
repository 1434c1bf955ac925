# Five fingers of one colour, close enough to touch and to hide each other. Millimetres and degrees.
name: sim-five
views:
  front: {depth_range: [0.2, 0.56]}
  diagonal: {depth_range: [0.2, 0.56]}
simulation:
  palm:
    - {centre: [0, 1, -40], size: [92, 26, 90], squareness: 0.55, colour: &skin [0.93, 0.74, 0.62]}
    - {centre: [30, -5, -58], size: [44, 32, 54], rotation: [0, 25, 0], squareness: 0.15, colour: *skin}
    - {centre: [0, 3, -125], size: [58, 34, 130], squareness: 0.45, colour: *skin}
  fingers:
    thumb:
      base: [40, -10, -54]
      rotation: [0, 40, -50]
      lengths: [40, 32, 26]
      radius: 10.5
      colour: *skin
      ranges: [[-25, 25], [0, 55], [0, 60], [0, 60]]
      postures: 14
      tendons: &routing  # moment arms at abduction, base, first and second knuckle
        extensor: [0, -6, -5, -3]
        left: [5, 3, 0, 0]
        right: [-5, 3, 0, 0]
        flexor: [0, 3, 4, 0]
        deep_flexor: [0, 3, 3, 4]
    index:
      base: [35, 0, -2]
      rotation: [0, 7, 0]
      lengths: [44, 29, 24]
      colour: *skin
      ranges: &ranges [[-15, 15], [0, 80], [0, 85], [0, 60]]
      tendons: *routing
    middle:
      base: [11.5, 0, 2]
      rotation: [0, 2, 0]
      lengths: [47, 32, 25]
      colour: *skin
      ranges: *ranges
      tendons: *routing
    ring:
      base: [-12, 0, 0]
      rotation: [0, -3, 0]
      lengths: [44, 30, 24]
      colour: *skin
      ranges: *ranges
      tendons: *routing
    little:
      base: [-35, 0, -6]
      rotation: [0, -9, 0]
      lengths: [37, 24, 21]
      radius: 8
      colour: *skin
      ranges: *ranges
      tendons: *routing
  cameras:
    front: {azimuth: 0, elevation: 10, target: [14, -20, 16], field_of_view: 33}
    diagonal: {azimuth: 55, elevation: 20, target: [10, -35, 16], field_of_view: 33}
