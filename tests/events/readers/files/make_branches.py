"""Writes branches.root with PyROOT: kinds of branch that uproot cannot write."""

from array import array

import numpy as np
import ROOT

file = ROOT.TFile("branches.root", "RECREATE")
tree = ROOT.TTree("events", "")
evt = np.zeros(1, [("id", "i8"), ("x", "f4"), ("y", "f4"), ("p", "f4", 2)])
jet, n, pt = np.zeros(2, "f4"), array("i", [0]), np.zeros(3, "f8")
hits, kind, four = ROOT.std.vector["float"](), ROOT.std.string(), ROOT.Math.PtEtaPhiMVector()
tree.Branch("evt", evt.view("i8"), "id/L:x/F:y/F:p[2]/F")
tree.Branch("jet", jet, "y/F:m/F")
tree.Branch("n", n, "n/I")
tree.Branch("pt", pt, "pt[n]/D")
tree.Branch("hits", hits)
tree.Branch("kind", kind)
tree.Branch("lepton.", four)
for i in range(3):
    evt[0] = (2**60 + i, i + 0.5, -i, (i, 2 * i))
    jet[:], n[0], pt[:] = (10 * i, 20 * i), i, (7, 8, 9)
    hits.push_back(i)
    kind.assign("gh"[i % 2])
    four.SetCoordinates(30 + i, 0, 0, 0)
    tree.Fill()
tree.Write()
ntuple = ROOT.TNtuple("ntuple", "", "a:b")
ntuple.Fill(1, 2)
ntuple.Write()
file.Close()
