# How mmseg-shm inspect rates defects and sizes its uncertainties.
# To change it: mmseg-shm inspect --print-rules > rules.yaml, edit that, and pass --rules rules.yaml.

# Suggested condition states: good, fair or poor. A crack is rated by its greatest width, anything else by its
# diameter. The limits follow US element-level inspection practice as quoted second-hand. They claim no
# compliance with any standard, and the worst state is never assigned: it takes a structural review.
materials:
  reinforced:
    crack: {fair_from_mm: 0.3, poor_above_mm: 1.27}
    spall: {fair_from_mm: 0, poor_above_mm: 152}
    rebar: {fair_from_mm: 0}  # At least fair. A photo does not show how much steel is lost.
    corrosion: {fair_from_mm: 0}  # The same.
  prestressed:
    crack: {fair_from_mm: 0.10, poor_above_mm: 0.23}
    spall: {fair_from_mm: 0, poor_above_mm: 152}
    rebar: {fair_from_mm: 0}
    corrosion: {fair_from_mm: 0}

# Further words for kinds, such as `crack: [riss]`. A class is of the first kind of which its name holds a word, in
# any letter case. To rate a defect of another kind, add that kind here and give it limits above.
kinds: {}

# Whole names of further classes that are not to be measured.
not_defects: []

# Assumed relative errors of a length from each source of scale, and of a tilt from depth in degrees.
scale_errors: {mm_per_px: 0.02, distance: 0.10, depth: 0.03, predicted_depth: 0.30}
tilt_errors: {depth: 3, predicted_depth: 15}
