"""Saved fits. docs/promises.md describes the archive, and this its manifest.

The manifest has `format`, `version`, `blobs` (their number), `stanrvm` (the release), `fit`,
`functions` (their names), and the predictions that loading repeats: `probe`, from the weights
alone, and `whole_probe`, also beyond the data, in new groups and with missing values.

schema.py lists every record and field of `fit`, whose keys are:

    spec        The arguments of `rvm`.
    predictor   All that a prediction depends on: a list of `parts`, one more for each point
                mass, each with its `terms`. A term is stored as the fields of its class.
    training    The rows, how their file was read, and any sampling design; or a `digest`.
    posterior, prior, seed
                The draws, and the health of the run.
    projected   For a sparsified fit, the model that it came from.
    validation  The folds and their scores, if validation had been run.

A value that is not plain JSON is an object with one key, a dollar sign and its tag:

    array       NumPy's name for a little-endian type, the shape, "C" or "F", and the blob.
    rounded     Doubles whose low four bytes are 0: the shape, and a blob of the rest as planes.
    bytes       The blob's number.
    tuple, mapping, float
                The items; the pairs of key and value; "nan", "inf" or "-inf".
    function    A position in `functions`.
    frame, series, index, timestamp, decimal and so on
                The parts that `KINDS` in labels.py gives.

version_1.py, version_5.py and version_6.py upgrade the older formats, on plain values.
"""
