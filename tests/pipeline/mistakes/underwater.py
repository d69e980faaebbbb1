MISTAKES = {
    # underwater/01_images
    "compute_empirical_cdf": ('"right"', '"left"'),
    "compute_min_line_width": (" + 1", ""),
    "compute_darkness_ratio": ("[1, 50]", "[0, 50]"),
    # underwater/02_glcm
    "compute_stripe_contrast": ("1 - abs(1 - distance / width)", "min(distance / width, 1)"),
    "compute_counts_per_cell": ("side - distance", "side - distance + 1"),
    "find_smoothest_class": ("images, distance, 16", "images, 1, 16"),
    # underwater/03_screening
    "compute_gaussian_overlap": ("max(width - gap, 0)", "(width - gap)"),
    "combine_features": ("rows[:, 1] - rows[:, 0]", "rows[:, 0] - rows[:, 1]"),
    "score_screened_features": ("nsmallest", "nlargest"),
    # underwater/04_som
    "compute_final_weight": ("np.mean(inputs)", "np.mean([start, *inputs])"),
    "count_neighbourhood_neurons": ("1 + 3 * steps * (steps + 1)", "(2 * steps + 1) ** 2"),
    "score_som_scaling": ("scale=scale, ", ""),
    # underwater/05_audit
    "count_required_images": ("math.ceil", "math.floor"),
    "compute_binary_auroc": (
        "(detection_rate + 1 - false_alarm_rate) / 2",
        "detection_rate * (1 - false_alarm_rate)",
    ),
    "score_magnified_images": ("glcm_features(magnified,", "glcm_features(images[test],"),
    # underwater/06_damage_map
    "find_max_subarray_score": ("max(total + value - penalty, 0)", "total + value - penalty"),
    "compute_required_path_length": ("(z / depth) ** 2", "z / depth"),
    "measure_path_score": ("(images - median) + noise", "(images - median + noise)"),
    # underwater/07_head_to_head
    "compute_roughness": ("np.log(pixels)", "pixels"),
    "compute_error_reduction": ("(1 - before)", "before"),
    "score_quantile_features": ("fit(X[~test], labels[~test])", "fit(X[test], labels[test])"),
    # underwater/08_crack_masks
    "compute_pixel_error_rates": ("np.mean(truth)", "np.mean(~truth)"),
    "measure_longest_crack": ("image.shape[1]", "image.shape[0]"),
}
