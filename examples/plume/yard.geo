// A yard of 120 by 60 m with two round tanks.
SetFactory("OpenCASCADE");
Rectangle(1) = {0, -30, 0, 120, 60};
Disk(2) = {45, 6, 0, 7};
Disk(3) = {80, -6, 0, 9};
BooleanDifference(4) = {Surface{1}; Delete;}{Surface{2, 3}; Delete;};
Physical Surface("air") = {4};
Physical Curve("upwind") = Curve In BoundingBox{-1, -31, -1, 1, 31, 1};
Physical Curve("tanks") = Curve In BoundingBox{30, -20, -1, 100, 20, 1};
