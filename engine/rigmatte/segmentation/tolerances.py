"""The tuned numbers that several steps of detection and segmentation share, so that each question has one answer."""

PARTLY, MOSTLY, WHOLLY = 0.4, 0.75, 0.9
"""Shares of a mask, or IoUs: from which two things overlap, from which one lies in the other, and from which the
rest is noise."""
LEAST_SCORE = 0.3
"""The score, from 0 to 1, under which an object is too doubtful to be a subject or a part of one."""
SIZE_PREFERENCE = 0.1
"""The power of its area that weights a seed, an answer or an object, since a small one fits by chance more easily."""
SIZE_SPREAD = 0.33
"""How much one object's silhouettes vary between views or frames: in size, as a natural logarithm, and in place, in
roots of their area."""
PEER_SIZE = 2.1
"""The greatest ratio between the sizes of two subjects that are found without hints."""
WHOLE_AREAS = (1.6, 20)
"""The least and the greatest area of a whole, in areas of its part."""
FLATNESS = (0.77, 0.92)
"""The shares of its pixels that one plane must explain for a thing to be possibly flat, and surely flat."""
MARGIN = 0.1
"""The room around a subject in a crop, as a share of its longer side. A grid has twice that share of its radius."""
NEAR = 0.15
"""The distance within which a point is at a mask, in roots of the mask's area. Masks touch within a third of it."""
VOXELS = 25_000
"""Voxels in the grid of an object that is being detected."""
POINTS = 200
"""How many points stand for a hull, a mask or a ray."""
RING = 4
"""The width of the surround with which a mask is contrasted, in thumbnail pixels."""
ROUNDS = 2
"""How many times masks and hull are fitted to each other, and how many times SAM is asked again."""
