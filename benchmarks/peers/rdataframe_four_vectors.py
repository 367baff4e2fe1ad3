"""Six features of jets with RDataFrame, in the Python that ROOT brings: this.py THREADS FILE ...

All of it is compiled with optimisation before the clock starts, and a first pass is not timed.
"""

import os
import sys
import time

os.environ["EXTRA_CLING_ARGS"] = "-O3"

import numpy as np
import ROOT

threads, *files = sys.argv[1:]
ROOT.gROOT.SetBatch(True)
if int(threads) > 1:
    ROOT.EnableImplicitMT(int(threads))
ROOT.gInterpreter.Declare(r"""
#include <Math/Vector4D.h>
#include <Math/VectorUtil.h>
#include <ROOT/RDataFrame.hxx>

// Each thread appends rows of six numbers to its own array.
std::vector<std::vector<double>> features(const std::vector<std::string> &files) {
  using namespace ROOT::Math;
  using ROOT::RVecF;
  ROOT::RDataFrame frame("Events", files);
  std::vector<std::vector<double>> rows(frame.GetNSlots());
  frame.ForeachSlot(
      [&](unsigned slot, const RVecF &pt, const RVecF &eta, const RVecF &phi, const RVecF &mass) {
        ROOT::RVec<PtEtaPhiMVector> jets;
        for (size_t i = 0; i < pt.size(); ++i)
          if (pt[i] > 30 && std::abs(eta[i]) < 2.4) jets.emplace_back(pt[i], eta[i], phi[i], mass[i]);
        if (jets.size() < 2) return;
        PxPyPzEVector total, pair;
        double ht = 0;
        for (size_t i = 0; i < jets.size(); ++i) {
          total += PxPyPzEVector(jets[i]);
          ht += jets[i].Pt();
          if (i == 1) pair = total;
        }
        const double distance = VectorUtil::DeltaR(jets[0], jets[1]);
        rows[slot].insert(rows[slot].end(), {jets[0].Pt(), ht, pair.M(), pair.Pt(), distance, total.M()});
      },
      {"Jet_pt", "Jet_eta", "Jet_phi", "Jet_mass"});
  return rows;
}
""")
ROOT.features(files[:1])
start = time.perf_counter()
rows = ROOT.features(files)
seconds = time.perf_counter() - start
x = np.concatenate([np.asarray(part) for part in rows if len(part)]).reshape(-1, 6)
np.savez("features.npz", x=x, seconds=seconds)
