"""What users would pick instead: two graph kernels, a graph neural network and a forest on fingerprints."""

import copy

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.svm import SVC

import sk_perslay as skp

DEPTHS = (1, 2, 3, 5)
COSTS = (0.1, 1, 10, 100, 1000)


def adjacency(X: skp.Graphs) -> sp.csr_array:
    ends = X.edges + np.repeat(X.node_offsets[:-1], X.n_edges)[:, None]
    half = sp.csr_array((np.ones(len(ends), np.float32), ends.T), shape=(X.node_offsets[-1],) * 2)
    return half + half.T


def first_colours(X: skp.Graphs) -> np.ndarray:
    """Number the node labels, or else the degrees."""
    labels = np.diff(adjacency(X).indptr) if X.node_labels is None else X.node_labels
    return np.unique(labels, axis=0, return_inverse=True)[1].ravel()


def wl_kernels(X: skp.Graphs, *, assignment: bool) -> list[np.ndarray]:
    """Return the normalised subtree or optimal assignment kernel of each depth, as GraKeL does."""
    matrix, colours, owners = adjacency(X), first_colours(X), np.repeat(np.arange(len(X)), X.n_nodes)
    total, kernels = np.zeros((len(X), len(X))), []
    for depth in range(max(DEPTHS) + 1):
        if depth:
            own, around = np.random.default_rng(depth).integers(2**63, size=(2, colours.max() + 1))
            hashes = own[colours] + matrix.astype(np.int64) @ around[colours]
            colours = np.unique(hashes, return_inverse=True)[1]
        columns = colours
        if assignment:  # With a column for a colour's k-th node in its graph, products are sums of minima.
            keys = owners * len(colours) + colours
            order = keys.argsort()
            ranks = np.empty_like(keys)
            ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
            columns = np.unique(ranks * len(colours) + colours, return_inverse=True)[1]
        counts = sp.csr_array((np.ones(len(owners)), (owners, columns)))
        total += (counts @ counts.T).toarray()
        if depth in DEPTHS:
            kernels.append(total / np.sqrt(np.outer(total.diagonal(), total.diagonal())))
    return kernels


def kernel_svm(kernels: list[np.ndarray], y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Choose depth and C on three folds of the training graphs; above 2,000 of them, on the first fold."""
    inner = list(StratifiedKFold(3, shuffle=True, random_state=0).split(train, y[train]))
    scores = np.zeros((len(kernels), len(COSTS)))
    for first, second in inner[: 1 if len(train) > 2000 else 3]:
        fit, held = train[first], train[second]
        for row, kernel in zip(scores, kernels):
            square, across = kernel[np.ix_(fit, fit)], kernel[np.ix_(held, fit)]
            row += [SVC(C=C, kernel="precomputed").fit(square, y[fit]).score(across, y[held]) for C in COSTS]
    depth, cost = np.unravel_index(scores.argmax(), scores.shape)
    svm = SVC(C=COSTS[cost], kernel="precomputed").fit(kernels[depth][np.ix_(train, train)], y[train])
    return svm.predict(kernels[depth][np.ix_(test, train)])


def gin(X: skp.Graphs, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Train PyG's GIN on one-hot labels (or else degrees up to 63) and standardised attributes.

    Three layers of 64 with batch normalisation, their outputs summed over the nodes. Adam stops
    when the accuracy on a tenth of the training graphs has not risen for 20 epochs, or after 100.
    """
    from torch_geometric.nn import GIN, MLP, global_add_pool

    torch.manual_seed(0)
    matrix, owners = adjacency(X), np.repeat(np.arange(len(X)), X.n_nodes)
    codes = np.diff(matrix.indptr).clip(max=63) if X.node_labels is None else first_colours(X)
    x = np.eye(codes.max() + 1, dtype=np.float32)[codes]
    if X.node_attributes is not None:
        seen = X.node_attributes[np.isin(owners, train)]
        x = np.hstack([x, (X.node_attributes - seen.mean(0)) / (seen.std(0) + 1e-9)], dtype=np.float32)
    classes, targets = np.unique(y, return_inverse=True)

    def collate(rows: np.ndarray) -> tuple:
        nodes = np.concatenate([np.arange(*X.node_offsets[row : row + 2]) for row in rows])
        edges = np.array(matrix[nodes][:, nodes].nonzero(), dtype=np.int64)
        batch = np.repeat(np.arange(len(rows)), X.n_nodes[rows])
        return tuple(map(torch.tensor, (x[nodes], edges, batch, targets[rows])))

    body = GIN(x.shape[1], 64, 3, norm="batch_norm", jk="cat")
    head = MLP([64, 64, len(classes)], dropout=0.5)
    net = torch.nn.ModuleList([body, head])

    def logits(batch: tuple) -> torch.Tensor:
        return head(global_add_pool(body(*batch[:2]), batch[2]))

    fit, held = train_test_split(train, test_size=0.1, stratify=y[train], random_state=0)
    batches, held_batch = [collate(rows) for rows in np.array_split(fit, len(fit) // 32)], collate(held)
    optimizer, best = torch.optim.Adam(net.parameters(), lr=0.003, fused=True), (-1.0, 0, {})
    for epoch in range(100):
        net.train()
        for index in torch.randperm(len(batches)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(logits(batches[index]), batches[index][3]).backward()
            optimizer.step()
        net.eval()
        with torch.no_grad():
            accuracy = (logits(held_batch).argmax(1) == held_batch[3]).float().mean().item()
        if accuracy > best[0]:
            best = (accuracy, epoch, copy.deepcopy(net.state_dict()))
        elif epoch - best[1] >= 20:
            break
    net.load_state_dict(best[2])
    with torch.no_grad():
        return classes[logits(collate(test)).argmax(1)]


def fingerprints(smiles: list[str], *, descriptors: bool) -> np.ndarray:
    """Return 2,048 Morgan counts of radius 2, and perhaps all of RDKit's descriptors."""
    from rdkit import Chem
    from rdkit.Chem import Descriptors, rdFingerprintGenerator

    morgan, rows = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048), []
    for molecule in map(Chem.MolFromSmiles, smiles):
        extra = list(Descriptors.CalcMolDescriptors(molecule, np.nan).values()) if descriptors else []
        row = np.concatenate([morgan.GetCountFingerprintAsNumPy(molecule), extra])
        rows.append(np.nan_to_num(row).clip(-1e12, 1e12).astype(np.float32))
    return np.array(rows)


def forest(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, *, real: bool) -> np.ndarray:
    """Grow 300 trees for each target. Return their values, or their probabilities of class 1."""
    columns = []
    for target in y.reshape(len(y), -1).T:
        known = train[~np.isnan(target[train])]
        model = RandomForestRegressor(max_features=1 / 3) if real else RandomForestClassifier()
        model.set_params(n_estimators=300, random_state=0).fit(X[known], target[known])
        columns.append(model.predict(X[test]) if real else model.predict_proba(X[test])[:, 1])
    return np.column_stack(columns)
