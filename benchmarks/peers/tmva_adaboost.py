"""Trains TMVA's AdaBoost on events.npz, in the Python that ROOT brings: tmva_adaboost.py TREES DEPTH BETA."""

import sys

import numpy as np
import ROOT

trees, depth, beta = sys.argv[1:]
events = np.load("events.npz")
names = [f"x{i}" for i in range(events["x"].shape[1])]
ROOT.gROOT.SetBatch(True)
ROOT.EnableImplicitMT(int(events["threads"]))
factory = ROOT.TMVA.Factory("peer", "Silent:!DrawProgressBar:AnalysisType=Classification")
loader = ROOT.TMVA.DataLoader("peer")
for name in names:
    loader.AddVariable(name, "F")
for i, (row, label) in enumerate(zip(events["x"].tolist(), events["y"].tolist(), strict=True)):
    kind, values = "Signal" if label else "Background", ROOT.std.vector["double"](row)
    loader.AddTrainingEvent(kind, values, 1.0)
    if i < 100:  # TMVA insists on test events.
        loader.AddTestEvent(kind, values, 1.0)
loader.PrepareTrainingAndTestTree(ROOT.TCut(""), "NormMode=None:!V")
options = f"NTrees={trees}:MaxDepth={depth}:BoostType=AdaBoost:AdaBoostBeta={beta}:nCuts=20:MinNodeSize=2.5%"
factory.BookMethod(loader, ROOT.TMVA.Types.kBDT, "bdt", options)
factory.TrainAllMethods()
seconds = factory.GetMethod("peer", "bdt").GetTrainTime()

reader, inputs = ROOT.TMVA.Reader("Silent"), np.zeros(len(names), np.float32)
for i, name in enumerate(names):
    reader.AddVariable(name, inputs[i:])
reader.BookMVA("bdt", "peer/weights/peer_bdt.weights.xml")
scores = []
for inputs[:] in events["x_test"]:
    scores.append(reader.EvaluateMVA("bdt"))
np.savez("scores.npz", scores=scores, seconds=seconds)
