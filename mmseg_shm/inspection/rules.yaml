# How mmseg-shm inspect reads class names, rates defects and sizes its uncertainties.
# To change it: mmseg-shm inspect --print-rules > rules.yaml, edit that, and pass --rules rules.yaml.

# Suggested condition states: good, fair or poor. A crack is rated by its greatest width, anything else by its
# diameter. The limits follow US element-level inspection practice as quoted second-hand. They claim no
# compliance with any standard, and the worst state is never assigned: it takes a structural review.
materials:
  reinforced:
    crack: {fair_from_mm: 0.3, poor_above_mm: 1.27}
    spall: {fair_from_mm: 0, poor_above_mm: 152}
    rebar: {fair_from_mm: 0}  # At least fair. A photo does not show how much steel is lost.
  prestressed:
    crack: {fair_from_mm: 0.10, poor_above_mm: 0.23}
    spall: {fair_from_mm: 0, poor_above_mm: 152}
    rebar: {fair_from_mm: 0}

# A class is of the first kind of which its name holds a word, in any letter case. Any other class is a defect
# that is measured and not rated. To rate one, add a kind here and give it limits above.
kinds:
  rebar: [rebar, reinforcement]
  crack: [crack, fissure]
  spall: [spall]
  crack_or_spall: [damage, defect]  # A thin one is a crack.
  # So is every class of a layer named "component".
  component: [abutment, balcony, beam, bearing, column, deck, drainage, ejoint, girder, parapet, pequipment, pier,
              rail, slab, sleeper, wall, window]

# Not measured: classes with these whole names, and names such as no_crack, uncracked and non-damage.
not_defects: [background, class_0, ignore, light, moderate, none, severe, sound, undamaged]

# Assumed relative errors of a length from each source of scale, and of a tilt from depth in degrees.
scale_errors: {mm_per_px: 0.02, distance: 0.10, depth: 0.03, predicted_depth: 0.30}
tilt_errors: {depth: 3, predicted_depth: 15}
