"""The classifiers' defaults beside a linear SVM, a pretrained encoder and MiniRocket."""

import statistics
from pathlib import Path

from harness import header, main, paths, peer, row, sets, train

ENCODER = "Xenova/all-MiniLM-L6-v2"


def errors_and_seconds(task, settings, options):
    runs = [
        train(task, settings | {"train.seed": seed, "data.seed": seed})
        for seed in range(options.repeats)
    ]
    return statistics.fmean(1 - run["test"]["accuracy"] for run in runs), statistics.fmean(
        run["process"] for run in runs
    )


def against_svm(options, folders, settings, *encoder):
    header("set", "seqkit", "SVM", "SVM with C tuned", "seconds", "untuned SVM's seconds")
    ratios = []
    for folder in folders:
        error, seconds = errors_and_seconds("classify", paths(folder, ".csv") | settings, options)
        svm, _ = peer(options, "svm", folder, *encoder)
        row(
            folder.name,
            *(f"{100 * each:.1f}" for each in (error, svm["untuned"], svm["tuned"])),
            f"{seconds:.0f}",
            f"{svm['seconds']:.0f}",
        )
        ratios.append([error / svm["untuned"], error / svm["tuned"]])
    print(
        "\nRatios of errors: {:.3f} untuned, {:.3f} tuned".format(
            *map(statistics.geometric_mean, zip(*ratios, strict=True))
        )
    )


def sentences(options):
    """Sentences: errors in percent"""
    against_svm(options, sets(options, "classify"), {})


def pretrained(options):
    """English sentences, with MiniLM on both sides: errors in percent"""
    from huggingface_hub import hf_hub_download

    hf_hub_download(ENCODER, "onnx/model.onnx")
    encoder = Path(hf_hub_download(ENCODER, "tokenizer.json")).parent
    english = [
        each
        for each in sets(options, "classify")
        if (each / "test.csv").read_text("utf-8")[:3000].count(" ") > 200
    ]
    against_svm(options, english, {"model.pretrained": ENCODER}, encoder)


def sensors(options):
    """Sensor sequences: errors in percent"""
    header("set", "seqkit", "MiniRocket", "seconds", "MiniRocket's seconds")
    ratios = []
    for folder in sets(options, "vectors"):
        error, seconds = errors_and_seconds("vectors", paths(folder, ".ts"), options)
        peer(options, "minirocket", folder, 0)  # so that numba has compiled and cached it
        theirs, their_seconds = map(
            statistics.fmean,
            zip(
                *(peer(options, "minirocket", folder, seed) for seed in range(options.repeats)),
                strict=True,
            ),
        )
        row(
            folder.name,
            *(f"{each:.1f}" for each in (100 * error, 100 * theirs, seconds, their_seconds)),
        )
        ratios.append(max(error, 0.001) / max(theirs, 0.001))
    print(f"\nRatio of errors: {statistics.geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    main(__doc__, [sentences, pretrained, sensors])
