"""The estimators and options that a recipe may name.

A recipe can come from a file, so these lists are closed: nothing else is imported, and no option
on them takes a path, an address or a callable.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec

Option = bool | int | float | str | list[int] | None


@dataclass(frozen=True)
class Family:
    """A classifier and a regressor that share their options."""

    module: str
    stem: str
    """Their names, less `Classifier` or `Regressor`."""
    options: str
    """The names that a recipe may set, separated by spaces."""
    defaults: Mapping[str, Option] = field(default_factory=dict)
    """One thread, no output, no files, and leaves small enough for a few rows to fill."""
    trees: str | None = "n_estimators"
    """The argument that counts trees or rounds; a lone tree has none."""
    monotone: str = "monotonic_cst"
    """The argument with a direction for each column. A recipe gives one for all the numbers."""
    monotone_as: type[list[Option] | tuple[Option, ...]] = list
    single_precision: bool = False
    """Whether it adds its trees up in float32."""
    takes_missing: bool = True
    categories: bool = False
    takes_missing_categories: bool = True
    category_switch: Mapping[str, Option] = field(default_factory=dict)
    category_positions: str | None = None
    """The argument that lists the categorical columns, if their dtype is not enough."""
    validates_on_pairs: bool = True
    """Whether `fit` takes `eval_set`, and not `eval_X` and `eval_y`."""
    quiet_validation: Mapping[str, Option] = field(default_factory=dict)
    """What `fit` needs, beside a validation set, to print nothing."""
    fatal: tuple[Mapping[str, Option], ...] = ()
    """Options that together can end the process during a fit."""

    @property
    def library(self) -> str:
        return self.module.partition(".")[0]

    @property
    def installed(self) -> bool:
        return find_spec(self.library) is not None


_GROWTH = """random_state max_features max_leaf_nodes min_samples_leaf min_samples_split
    min_weight_fraction_leaf min_impurity_decrease ccp_alpha"""
_TREE = f"{_GROWTH} criterion class_weight monotonic_cst"
_FOREST = f"{_TREE} bootstrap max_samples"

FAMILIES = (
    Family("sklearn.tree", "DecisionTree", f"{_TREE} splitter", trees=None),
    Family("sklearn.ensemble", "RandomForest", _FOREST),
    Family("sklearn.ensemble", "ExtraTrees", _FOREST),
    Family(
        "sklearn.ensemble",
        "GradientBoosting",
        f"{_GROWTH} loss alpha init learning_rate subsample n_iter_no_change validation_fraction",
        takes_missing=False,
    ),
    Family(
        "sklearn.ensemble",
        "HistGradientBoosting",
        """random_state loss quantile learning_rate max_leaf_nodes min_samples_leaf max_features
        max_bins l2_regularization class_weight monotonic_cst interaction_cst early_stopping
        n_iter_no_change validation_fraction""",
        defaults={"min_samples_leaf": 1},
        trees="max_iter",
        categories=True,
    ),
    Family(
        "xgboost",
        "XGB",
        """random_state objective num_class quantile_alpha huber_slope tweedie_variance_power
        base_score booster rate_drop one_drop normalize_type sample_type num_parallel_tree
        multi_strategy missing early_stopping_rounds learning_rate tree_method grow_policy
        max_leaves max_bin gamma min_child_weight max_delta_step reg_alpha reg_lambda subsample
        colsample_bytree colsample_bylevel colsample_bynode scale_pos_weight monotone_constraints
        max_cat_to_onehot max_cat_threshold""",
        defaults={"min_child_weight": 0, "n_jobs": 1, "verbosity": 0},
        monotone="monotone_constraints",
        monotone_as=tuple,
        single_precision=True,
        categories=True,
        category_switch={"enable_categorical": True},
        quiet_validation={"verbose": False},
    ),
    Family(
        "lightgbm",
        "LGBM",
        """random_state objective num_class alpha sigmoid reg_sqrt boost_from_average boosting_type
        drop_rate skip_drop xgboost_dart_mode data_sample_strategy top_rate other_rate linear_tree
        linear_lambda zero_as_missing use_missing early_stopping_rounds learning_rate num_leaves
        max_bin min_child_samples min_split_gain max_delta_step reg_alpha reg_lambda path_smooth
        subsample subsample_freq colsample_bytree feature_fraction_bynode extra_trees class_weight
        is_unbalance scale_pos_weight monotone_constraints max_cat_to_onehot max_cat_threshold
        cat_smooth cat_l2 use_quantized_grad enable_bundle""",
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
        fatal=tuple(
            {"linear_tree": True, "boosting_type": name} for name in ("rf", "random_forest")
        ),
        monotone="monotone_constraints",
        categories=True,
        validates_on_pairs=False,
    ),
    Family(
        "catboost",
        "CatBoost",
        """random_state loss_function nan_mode grow_policy boost_from_average boosting_type
        model_shrink_rate posterior_sampling langevin early_stopping_rounds learning_rate
        l2_leaf_reg border_count feature_border_type bootstrap_type random_strength rsm
        min_data_in_leaf score_function leaf_estimation_method leaf_estimation_iterations
        auto_class_weights scale_pos_weight monotone_constraints ignored_features one_hot_max_size
        max_ctr_complexity simple_ctr combinations_ctr counter_calc_method has_time""",
        defaults={"thread_count": 1, "allow_writing_files": False, "silent": True},
        monotone="monotone_constraints",
        categories=True,
        takes_missing_categories=False,
        category_positions="cat_features",
    ),
)

ESTIMATORS = {
    family.stem + task: family for family in FAMILIES for task in ("Classifier", "Regressor")
}
