"""The options to draw for each family of estimators, from the libraries' parameter docs.

`predicting` options change how trees become an output: the link, the start, the trees' weights,
or where a row goes. An explainer has to know about each, so they are drawn most. `growing` options
change only which trees are grown, and reach odd shapes: lone leaves, empty leaves, pruned nodes.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from faithprop.models.fitted import Option

Task = Literal["regression", "binary", "multiclass"]
Choice = dict[str, Option]
"""Options that only work together."""


def each(**values: Sequence[Option]) -> list[Choice]:
    return [{name: value} for name in values for value in values[name]]


class Menu(NamedTuple):
    growing: Sequence[Choice]
    predicting: Sequence[Choice] = ()
    """For any task. The next three add to it."""
    regression: Sequence[Choice] = ()
    binary: Sequence[Choice] = ()
    multiclass: Sequence[Choice] = ()

    def predicting_for(self, task: Task) -> list[Choice]:
        return [*self.predicting, *getattr(self, task)]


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
_TREE = Menu(
    _GROWTH,
    regression=[*each(criterion=["absolute_error", "poisson"]), *_MONOTONE],
    binary=[*_CLASSES, *_MONOTONE],
    multiclass=_CLASSES,
)
_FOREST = _TREE._replace(
    predicting=[*each(bootstrap=[True, False]), {"bootstrap": True, "max_samples": 0.5}]
)

_GRADIENT_BOOSTING = Menu(
    [*_GROWTH, *each(subsample=[0.7]), {"n_iter_no_change": 1, "validation_fraction": 0.3}],
    each(learning_rate=[1.0, 0.5], init=["zero"]),
    regression=[*each(loss=["absolute_error", "huber"]), {"loss": "quantile", "alpha": 0.3}],
    binary=each(loss=["exponential"]),
)

_HISTOGRAM_BOOSTING = Menu(
    each(
        max_leaf_nodes=[3],
        min_samples_leaf=[2],
        max_features=[0.5],
        max_bins=[4],
        l2_regularization=[1.0],
        interaction_cst=["no_interactions", "pairwise"],
    ),
    [
        *each(learning_rate=[1.0, 0.5]),
        {"early_stopping": True, "n_iter_no_change": 1, "validation_fraction": 0.3},
    ],
    regression=[
        *each(loss=["absolute_error", "poisson", "gamma"]),
        {"loss": "quantile", "quantile": 0.3},
        *_MONOTONE,
    ],
    binary=[*_BALANCED, *_MONOTONE],
    multiclass=_BALANCED,
)

_XGBOOST = Menu(
    each(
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
    [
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
)

_LIGHTGBM = Menu(
    [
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
    [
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
)

_CATBOOST = Menu(
    [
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
    each(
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
)

MENUS = {
    "DecisionTree": _TREE._replace(predicting=each(splitter=["random"])),
    "RandomForest": _FOREST,
    "ExtraTrees": _FOREST,
    "GradientBoosting": _GRADIENT_BOOSTING,
    "HistGradientBoosting": _HISTOGRAM_BOOSTING,
    "XGB": _XGBOOST,
    "LGBM": _LIGHTGBM,
    "CatBoost": _CATBOOST,
}
