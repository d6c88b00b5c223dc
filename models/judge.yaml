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
description: Our head for frozen DINOv2-small. Load it by the name judge, which adds the backbone.
training_data: >-
  CamVid train (123 frames), COCO-Stuff (102 images), MSRC (341), 32 aircraft clips of Svanström et al.
  and 18 simulated flights. No fused image, and nothing of MFNet.
licence: Non-commercial research only, because of the training data. See README.md in this folder.
# Percent, from training/evaluate.py; docs/models.md gives the method.
scores:
  CamVid val, colour: {mIoU: 91.3, sky: 94.0, building: 94.7, vegetation: 94.6, ground: 97.8, person: 77.9, vehicle: 89.0}
  CamVid val, grey: {mIoU: 90.9, sky: 93.8, building: 94.1, vegetation: 94.4, ground: 97.7, person: 78.0, vehicle: 87.4}
  CamVid val, dark: {mIoU: 90.5, sky: 92.9, building: 94.0, vegetation: 94.3, ground: 97.4, person: 76.4, vehicle: 88.2}
  unseen clips, visible: {sky IoU: 100.0, aircraft found: 98.4, false aircraft a frame: 0.0, frames: 126}
  unseen simulated flights, visible: {mIoU: 58.7, sky: 98.7, building: 22.8, vegetation: 54.3, ground: 81.0, water: 48.3, aircraft: 47.4}
  unseen clips, infrared: {sky IoU: 100.0, aircraft found: 99.2, false aircraft a frame: 0.08, frames: 128}
  unseen simulated flights, infrared: {mIoU: 56.5, sky: 99.2, building: 19.5, vegetation: 55.2, ground: 80.6, water: 34.6, aircraft: 50.1}
