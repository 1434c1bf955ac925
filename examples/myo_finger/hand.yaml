name: myo-finger
gymnasium: myo_finger:MyoFinger
simulated: true
fingers:
  index: [extensor, right, left, flexor, deep_flexor]
postures: postures.csv
