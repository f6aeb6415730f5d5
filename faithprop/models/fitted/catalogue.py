"""The estimators and options that a recipe may name, from the libraries' parameter docs.

A recipe can come from a file, so these lists are closed: nothing else is imported, and no option
on them takes a path, an address or a callable.
"""

from collections.abc import Sequence
from dataclasses import replace

from faithprop.models.fitted.family import Choice, Family, Option


def each(**values: Sequence[Option]) -> list[Choice]:
    return [{name: value} for name in values for value in values[name]]


_BALANCED = each(class_weight=["balanced"])
_MONOTONE = each(monotonic_cst=[1, -1])
_GROWTH = each(
    random_state=[1, 2],
    max_features=[1, None],
    max_leaf_nodes=[3],
    min_samples_leaf=[2],
    min_samples_split=[4],
    min_weight_fraction_leaf=[0.1],
    min_impurity_decrease=[0.01],
    ccp_alpha=[0.005],
)
_CLASSES = [*_BALANCED, *each(criterion=["entropy", "log_loss"])]
_STOPPING: Choice = {"n_iter_no_change": 1, "validation_fraction": 0.3}

_TREE = Family(
    "sklearn.tree",
    "DecisionTree",
    growing=_GROWTH,
    predicting=each(splitter=["random"]),
    regression=[*each(criterion=["absolute_error", "poisson"]), *_MONOTONE],
    binary=[*_CLASSES, *_MONOTONE],
    multiclass=_CLASSES,
    trees=None,
)
_FOREST = replace(
    _TREE,
    module="sklearn.ensemble",
    stem="RandomForest",
    predicting=[*each(bootstrap=[True, False]), {"bootstrap": True, "max_samples": 0.5}],
    trees="n_estimators",
)
_EXTRA_TREES = replace(_FOREST, stem="ExtraTrees")

_GRADIENT_BOOSTING = Family(
    "sklearn.ensemble",
    "GradientBoosting",
    growing=[*_GROWTH, *each(subsample=[0.7]), _STOPPING],
    predicting=each(learning_rate=[1.0, 0.5], init=["zero"]),
    regression=[*each(loss=["absolute_error", "huber"]), {"loss": "quantile", "alpha": 0.3}],
    binary=each(loss=["exponential"]),
    takes_missing=False,
)

_HISTOGRAM_BOOSTING = Family(
    "sklearn.ensemble",
    "HistGradientBoosting",
    growing=each(
        max_leaf_nodes=[3],
        min_samples_leaf=[2],
        max_features=[0.5],
        max_bins=[4],
        l2_regularization=[1.0],
        interaction_cst=["no_interactions", "pairwise"],
    ),
    predicting=[*each(learning_rate=[1.0, 0.5]), {"early_stopping": True, **_STOPPING}],
    regression=[
        *each(loss=["absolute_error", "poisson", "gamma"]),
        {"loss": "quantile", "quantile": 0.3},
        *_MONOTONE,
    ],
    binary=[*_BALANCED, *_MONOTONE],
    multiclass=_BALANCED,
    defaults={"min_samples_leaf": 1},
    trees="max_iter",
    categories=True,
)

_XGBOOST = Family(
    "xgboost",
    "XGB",
    growing=each(
        learning_rate=[1.0],
        tree_method=["exact", "approx"],
        grow_policy=["lossguide"],
        max_leaves=[3],
        max_bin=[4],
        gamma=[0.05],
        min_child_weight=[1],
        max_delta_step=[0.5],
        reg_alpha=[0.1],
        reg_lambda=[0],
        subsample=[0.7],
        colsample_bytree=[0.5],
        colsample_bylevel=[0.5],
        colsample_bynode=[0.5],
        monotone_constraints=[1],
        max_cat_to_onehot=[1, 64],
        max_cat_threshold=[1],
    ),
    predicting=[
        *each(missing=[0, 1], base_score=[0.2], num_parallel_tree=[2], early_stopping_rounds=[1]),
        {"booster": "dart", "one_drop": 1},
        {"booster": "dart", "rate_drop": 0.5, "normalize_type": "forest"},
    ],
    regression=[
        *each(objective=["count:poisson", "reg:gamma", "reg:tweedie", "reg:logistic"]),
        *each(objective=["reg:absoluteerror", "reg:pseudohubererror", "reg:squaredlogerror"]),
        {"objective": "reg:quantileerror", "quantile_alpha": 0.3},
    ],
    binary=each(objective=["binary:logitraw", "binary:hinge"], scale_pos_weight=[3]),
    multiclass=[
        *each(objective=["multi:softmax"], multi_strategy=["multi_output_tree"]),
        {"num_parallel_tree": 2, "subsample": 0.7},
    ],
    undrawn="num_class huber_slope tweedie_variance_power sample_type",
    defaults={"min_child_weight": 0, "n_jobs": 1, "verbosity": 0},
    monotone="monotone_constraints",
    monotone_as=tuple,
    single_precision=True,
    categories=True,
    category_switch={"enable_categorical": True},
    quiet_validation={"verbose": False},
)

_LIGHTGBM = Family(
    "lightgbm",
    "LGBM",
    growing=[
        *each(
            learning_rate=[1.0],
            num_leaves=[3],
            max_bin=[4],
            min_child_samples=[3],
            min_split_gain=[0.05],
            max_delta_step=[0.5],
            reg_alpha=[0.1],
            reg_lambda=[1.0],
            path_smooth=[1.0],
            colsample_bytree=[0.5],
            feature_fraction_bynode=[0.5],
            extra_trees=[True],
            monotone_constraints=[1],
            max_cat_to_onehot=[1, 64],
            max_cat_threshold=[1],
            cat_l2=[0],
            use_quantized_grad=[True],
            enable_bundle=[False],
        ),
        {"subsample": 0.7, "subsample_freq": 1},
        {"data_sample_strategy": "goss", "top_rate": 0.4, "other_rate": 0.4, "learning_rate": 1.0},
    ],
    predicting=[
        *each(
            zero_as_missing=[True],
            use_missing=[False],
            linear_tree=[True],
            boost_from_average=[False],
            early_stopping_rounds=[1],
        ),
        {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1},
        {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0},
    ],
    regression=each(
        reg_sqrt=[True],
        objective=[
            *["regression_l1", "huber", "fair", "quantile", "mape"],
            *["poisson", "gamma", "tweedie", "cross_entropy", "cross_entropy_lambda"],
        ],
    ),
    binary=each(sigmoid=[2.0], objective=["cross_entropy"], is_unbalance=[True]),
    multiclass=[*each(objective=["multiclassova"]), *_BALANCED],
    undrawn="num_class alpha scale_pos_weight xgboost_dart_mode linear_lambda cat_smooth",
    defaults={
        "min_child_samples": 1,
        "min_data_in_bin": 1,
        "min_data_per_group": 1,
        "cat_smooth": 0,
        # Left alone, it times both layouts and takes the quicker.
        "force_col_wise": True,
        "n_jobs": 1,
        "verbose": -1,
    },
    fatal=tuple({"linear_tree": True, "boosting_type": name} for name in ("rf", "random_forest")),
    monotone="monotone_constraints",
    categories=True,
    validates_on_pairs=False,
)

_CATBOOST = Family(
    "catboost",
    "CatBoost",
    growing=[
        {"simple_ctr": "Counter", "combinations_ctr": "Counter"},
        {"simple_ctr": "Buckets", "combinations_ctr": "Buckets"},
        *each(
            learning_rate=[1.0],
            l2_leaf_reg=[0],
            border_count=[2],
            feature_border_type=["Uniform", "Median"],
            bootstrap_type=["No", "Bernoulli"],
            boosting_type=["Ordered"],
            random_strength=[0],
            rsm=[0.5],
            score_function=["L2"],
            leaf_estimation_method=["Gradient"],
            leaf_estimation_iterations=[3],
            monotone_constraints=[1],
            max_ctr_complexity=[1],
            counter_calc_method=["Full"],
            has_time=[True],
        ),
    ],
    predicting=each(
        nan_mode=["Max"],
        grow_policy=["Depthwise", "Lossguide"],
        one_hot_max_size=[64],
        ignored_features=[[0]],
        model_shrink_rate=[0.2],
        posterior_sampling=[True],
        early_stopping_rounds=[1],
    ),
    regression=each(
        boost_from_average=[False],
        loss_function=["MAE", "Quantile:alpha=0.3", "Poisson", "Tweedie:variance_power=1.5"],
    ),
    binary=each(boost_from_average=[True], loss_function=["CrossEntropy", "MultiClass"]),
    multiclass=each(loss_function=["MultiClassOneVsAll"], auto_class_weights=["Balanced"]),
    undrawn="langevin min_data_in_leaf scale_pos_weight",
    defaults={"thread_count": 1, "allow_writing_files": False, "silent": True},
    monotone="monotone_constraints",
    categories=True,
    takes_missing_categories=False,
    category_positions="cat_features",
)

_SCIKIT_LEARN = _TREE, _FOREST, _EXTRA_TREES, _GRADIENT_BOOSTING, _HISTOGRAM_BOOSTING
FAMILIES = *_SCIKIT_LEARN, _XGBOOST, _LIGHTGBM, _CATBOOST
ESTIMATORS = {
    family.stem + task: family for family in FAMILIES for task in ("Classifier", "Regressor")
}
