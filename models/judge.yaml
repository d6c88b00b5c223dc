format_version: 1
model: judge_head.onnx
classes: [sky, building, vegetation, ground, water, person, vehicle, aircraft]
synonyms:
  sky: [clouds]
  building: [house, wall]
  vegetation: [tree, bush]
  ground: [road, pavement, sidewalk, curb, terrain, grass]
  water: [river, sea, lake]
  person: [pedestrian, bicyclist, motorcyclist, rider]
  vehicle: [car, bus, truck, van]
  aircraft: [airplane, aeroplane, helicopter, drone, bird]
mean: [0.485, 0.456, 0.406]
std: [0.229, 0.224, 0.225]
input_size: [560, 448]
