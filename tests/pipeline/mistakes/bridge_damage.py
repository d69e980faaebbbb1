MISTAKES = {
    # bridge_damage/01_data
    "compute_frequency_ratio": (" / (1 - depth_loss))", ")"),
    "find_insensitive_modes": ("np.sin", "np.cos"),
    "score_rms_feature": (
        "score(rms[half:], damaged[half:])",
        "score(rms[:half], damaged[:half])",
    ),
    # bridge_damage/02_denoising
    "compute_input_snr": ("-20", "-10"),
    "compute_retained_power": ("w**2 * np.exp", "np.exp"),
    "compute_top_power_fraction": ("level=4)) ** 2)", "level=4))) ** 2"),
    # bridge_damage/03_features
    "count_windows": ("window + 1", "window"),
    "compute_window_duration": ("frequency * relative_change", "frequency / relative_change"),
    "count_differing_sensors": ("np.abs(a - b)", "a - b"),
    # bridge_damage/04_networks
    "compute_prior_loss": ("np.log(", "np.log2("),
    "compute_service_precision": (" * (1 - prevalence)", ""),
    "score_nearest_neighbour": ("fit(X[~test], y[~test])", "fit(X, y)"),
    # bridge_damage/05_feature_choices
    "count_lda_dimensions": ("class_count - 1", "class_count"),
    "compute_first_variance_ratio": ("(copy_count + independent_count)", "independent_count"),
    "score_lda": ("score(X[test], y[test])", "score(X, y)"),
    # bridge_damage/06_algorithms
    "compute_near_duplicate_probability": ("(2 * max_offset)", "max_offset"),
    "compute_perfect_trial_probability": (
        "1 - (1 - 0.5**row_count) ** trial_count",
        "trial_count * 0.5**row_count",
    ),
    "score_decision_tree": ("max_depth=depth, ", ""),
    # bridge_damage/07_transfer
    "compute_transferable_fraction": ("(layer_sizes[:-1] + 1)", "layer_sizes[:-1]"),
    "compute_bayes_accuracy": (" / s / np.sqrt", " / np.sqrt"),
    "score_single_samples": ("score(X[half:], y[half:])", "score(X[:half], y[:half])"),
    # bridge_damage/08_cable_stayed
    "compute_accuracies": ("(1 + recall) / 2", "recall"),
    "compute_separation_probability": ("return 2 /", "return 1 /"),
    "score_run_identification": ("np.repeat([0, 1], len(", "np.tile([0, 1], len("),
    # bridge_damage/09_audit
    "compute_leaked_fraction": (
        "groups[test], groups[train]",
        "np.unique(groups[test]), groups[train]",
    ),
    "compute_first_test_start": ("+ window", "+ window - 1"),
    "score_placebo": ("groups % 2, groups,", "groups % 2, np.arange(len(X)),"),
    # bridge_damage/10_modal_method
    "count_required_sensors": ("math.ceil(", "("),
    "find_spatial_alias": ("+ 1) - 1", "+ 1) + 1"),
    "score_sensor_subset": ("records[:, :, sensors]", "records"),
    # bridge_damage/11_detection
    "compute_false_alarm_rate": ("(score_count + 1)", "score_count"),
    "compute_alarm_hours": ("rate**run_length", "rate / run_length"),
    "score_swapped_sensors": ("== -1", "== 1"),
    # bridge_damage/12_head_to_head
    "estimate_sensor_gain": (
        "measured @ shapes / (shapes @ shapes)",
        "measured.sum() / shapes.sum()",
    ),
    "predict_record_class": (
        "probabilities.mean(axis=0).argmax()",
        "np.bincount(probabilities.argmax(axis=1)).argmax()",
    ),
    "score_training_size": ("records[-24:], levels[-24:]", "records[:count], levels[:count]"),
    # bridge_damage/13_modal_analysis
    "convert_eigenvalue": ("abs(pole) / (2 * np.pi)", "abs(pole)"),
    "find_least_sensitive_sensor": ("5 + np.abs", "np.abs"),
}
