format_version: 1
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
input_size: [448, 352]
description: MobileNetV4-Conv-S with a small decoder, distilled from judge, for use on board.
training_data: >-
  CamVid train (123 frames), COCO-Stuff (102 images), MSRC (341), 32 aircraft clips of Svanström et al.,
  48 simulated flights, and single-camera pictures of M3FD, VIFB and M3SVD labelled by judge.
  The backbone starts from ImageNet-1k weights. No fused image, and nothing of MFNet.
licence: Non-commercial research only, because of the training data. See README.md in this folder.
# Percent, from training/evaluate.py; docs/models.md gives the method.
scores:
  CamVid val, colour: {mIoU: 86.3, sky: 93.8, building: 89.9, vegetation: 93.2, ground: 95.7, person: 65.2, vehicle: 80.2}
  CamVid val, grey: {mIoU: 85.9, sky: 93.6, building: 89.5, vegetation: 93.0, ground: 95.8, person: 63.7, vehicle: 79.6}
  CamVid val, dark: {mIoU: 85.7, sky: 93.5, building: 90.4, vegetation: 93.1, ground: 95.8, person: 64.9, vehicle: 76.8}
  unseen clips, visible: {sky IoU: 100.0, aircraft found: 100.0, false aircraft a frame: 0.0, frames: 126}
  unseen simulated flights, visible: {mIoU: 53.5, sky: 98.5, building: 13.7, vegetation: 49.1, ground: 79.4, water: 29.0, aircraft: 51.5}
  unseen clips, infrared: {sky IoU: 99.9, aircraft found: 92.2, false aircraft a frame: 0.93, frames: 128}
  unseen simulated flights, infrared: {mIoU: 53.6, sky: 99.4, building: 9.5, vegetation: 51.7, ground: 79.7, water: 29.9, aircraft: 51.5}
