MISTAKES = {
    # retrofit/01_signals
    "compute_max_decimation": (" / 2 /", " /"),
    "compute_decay_ratio": ("2 * np.pi * ", ""),
    "score_channel_count": ("live > 6", "live >= 6"),
    # retrofit/02_spectra
    "convert_ratio_to_accuracy": ("np.sqrt(2 * ratio) / 2", "np.sqrt(2 * ratio)"),
    "compute_log_psd_change": ("u - shift", "u + shift"),
    "compute_max_fisher_ratio": (".max()", ".mean()"),
    # retrofit/03_baselines
    "compute_random_cluster_accuracy": (
        "np.maximum(correct_count, row_count - correct_count)",
        "correct_count",
    ),
    "remove_row_mean": ("axis=1", "axis=0"),
    "score_cluster_agreement": (
        "max(match_fraction, 1 - match_fraction)",
        "min(match_fraction, 1 - match_fraction)",
    ),
    # retrofit/04_grid_search
    "compute_halving_cost": ("(rounds - 1)", "rounds"),
    "count_validation_rows": ("error**2", "error"),
    "score_learning_rate": ("learning_rate=rate, ", ""),
    # retrofit/05_dbn_cross_validation
    "compute_activation_probability": ("np.exp(-energy_drop)", "np.exp(energy_drop)"),
    "compute_signal_gain": ("np.sqrt(input_counts)", "input_counts"),
    "score_held_out_rows": ("fit(X[~test], y[~test])", "fit(X, y)"),
    # retrofit/06_audit
    "score_sensor_identity": ("(deck + arch)", "deck"),
    "infer_deck_accuracy": (
        "(overall_accuracy - arch_fraction) / (1 - arch_fraction)",
        "overall_accuracy - arch_fraction",
    ),
    "compute_after_fraction": ("predict(X_new)", "predict(X)"),
    # retrofit/07_modal_tracking
    "find_equivalent_temperature": ("-(rise - rise_above_freezing)", "-rise"),
    "compute_alarm_day": ("window_days / 2", "window_days"),
    "measure_detection_delay": (
        "chart.judge(damaged, temperatures).status[250:]",
        "chart.judge(damaged[250:], temperatures[250:]).status",
    ),
}
