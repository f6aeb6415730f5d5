"""The cells as the paper prints them (arXiv:2205.09620v1), and how far a rerun may stray."""

# Table 2: accuracy and F1.
QUALITY = {
    ("LR", "PIMA"): (0.760, 0.565),
    ("LR", "BKNT"): (0.964, 0.958),
    ("LR", "WDBC"): (0.956, 0.937),
    ("MLP", "PIMA"): (0.721, 0.566),
    ("MLP", "BKNT"): (0.978, 0.975),
    ("MLP", "WDBC"): (0.982, 0.976),
}

# Tables 3 and 7: GRAD, SILO, LIME and SHAP.
CORRELATIONS = {
    ("LR", "PIMA"): (1.000, 0.989, 0.976, 0.166),
    ("LR", "BKNT"): (1.000, 0.975, 1.000, -0.073),
    ("LR", "WDBC"): (1.000, 0.378, 0.986, 0.272),
    ("MLP", "PIMA"): (1.000, 0.868, 0.905, 0.256),
    ("MLP", "BKNT"): (1.000, 0.640, 0.837, 0.260),
    ("MLP", "WDBC"): (1.000, 0.293, 0.938, 0.297),
}

# Table 8, in the same order.
MILLISECONDS = {
    ("LR", "PIMA"): (0.01, 14.54, 8.68, 594.19),
    ("LR", "BKNT"): (0.01, 13.30, 30.99, 182.63),
    ("LR", "WDBC"): (0.02, 14.10, 18.74, 3033.67),
    ("MLP", "PIMA"): (0.24, 13.10, 9.60, 603.36),
    ("MLP", "BKNT"): (0.32, 13.31, 33.33, 178.32),
    ("MLP", "WDBC"): (0.28, 14.28, 18.46, 3167.71),
}

# Tables 4 to 6: the weight, GRAD, SILO, LIME and SHAP, with features in the order of the columns.
FIRST_ROW = {
    "BKNT": [
        (-10.240, -0.536, -0.748, -0.270, -0.443),  # VWTI
        (-7.508, -0.393, -0.571, -0.212, -0.014),  # SWTI
        (-7.001, -0.366, -0.530, -0.167, -0.042),  # CWTI
        (0.284, 0.015, 0.021, 0.006, 0.003),  # ENTR
    ],
    "PIMA": [
        (1.350, 0.256, 0.278, 0.051, 0.046),  # PREG
        (4.920, 0.934, 1.068, 0.153, 0.041),  # GLUC
        (-0.734, -0.139, -0.146, -0.022, -0.011),  # BLOO
        (0.581, 0.110, 0.118, 0.018, -0.002),  # SKIN
        (0.021, 0.004, -0.004, 0.000, -0.000),  # INSU
        (2.855, 0.542, 0.611, 0.063, -0.006),  # BMI
        (1.254, 0.238, 0.275, 0.033, 0.003),  # DIAB
        (1.078, 0.205, 0.232, 0.041, 0.025),  # AGE
    ],
    "WDBC": [
        (1.721, 0.352, 0.621, 0.053, -0.002),  # mean radius
        (1.452, 0.297, 0.262, 0.038, 0.038),  # mean texture
        (1.704, 0.349, 0.661, 0.053, -0.005),  # mean perimeter
        (1.446, 0.296, -0.953, 0.042, 0.003),  # mean area
        (0.384, 0.079, -0.001, 0.010, -0.002),  # mean smoothness
        (0.571, 0.117, -0.311, 0.016, -0.016),  # mean compactness
        (1.405, 0.288, 0.163, 0.048, -0.024),  # mean concavity
        (1.851, 0.379, 0.079, 0.064, -0.009),  # mean concave points
        (0.363, 0.074, 0.029, 0.009, -0.007),  # mean symmetry
        (-0.821, -0.168, -0.046, -0.021, 0.016),  # mean fractal dimension
        (0.956, 0.196, 0.515, 0.018, -0.006),  # se radius
        (-0.003, -0.001, 0.225, 0.001, -0.000),  # se texture
        (0.737, 0.151, -0.407, 0.013, -0.009),  # se perimeter
        (0.677, 0.139, -0.078, 0.011, -0.002),  # se area
        (-0.015, -0.003, -0.058, -0.002, -0.000),  # se smoothness
        (-0.415, -0.085, 0.115, -0.011, 0.009),  # se compactness
        (-0.143, -0.029, -0.062, -0.001, 0.001),  # se concavity
        (0.408, 0.083, -0.028, 0.011, -0.008),  # se concave points
        (-0.330, -0.068, -0.008, -0.007, 0.006),  # se symmetry
        (-0.602, -0.123, -0.079, -0.015, 0.022),  # se fractal dimension
        (2.260, 0.462, -0.583, 0.073, 0.004),  # worst radius
        (2.069, 0.423, -0.212, 0.063, 0.060),  # worst texture
        (2.077, 0.425, 0.884, 0.064, -0.004),  # worst perimeter
        (1.638, 0.335, 0.224, 0.043, 0.006),  # worst area
        (1.472, 0.301, 0.266, 0.041, 0.005),  # worst smoothness
        (0.799, 0.163, 0.176, 0.023, -0.009),  # worst compactness
        (1.387, 0.284, 0.027, 0.042, -0.004),  # worst concavity
        (2.679, 0.548, 0.177, 0.111, 0.021),  # worst concave points
        (1.172, 0.240, 0.052, 0.024, 0.004),  # worst symmetry
        (0.347, 0.071, 0.119, 0.007, -0.001),  # worst fractal dimension
    ],
}

# At a single row, SILO's scores depend too much on the forest's seed to be compared.
FIRST_ROW_TOLERANCES = {"Weight": 0.001, "GRAD": 0.001, "LIME": 0.01, "SHAP": 0.003}

LAST_DIGIT = 0.0005
"""Within this, a value rounds to the printed one."""


def correlation_tolerance(classifier, dataset, method):
    """What another seed may cost. SILO rests on one forest, and so varies the most."""
    if (classifier, dataset, method) == ("MLP", "BKNT", "LIME"):
        return 0.035
    return {"GRAD": LAST_DIGIT, "SILO": 0.025, "LIME": 0.005, "SHAP": 0.01}[method]
