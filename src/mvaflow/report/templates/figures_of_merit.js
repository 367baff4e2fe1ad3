"use strict";

// The Particle Data Group's rounding, as in rounding.py.
function rounded(value, error) {
  if (!Number.isFinite(value)) return "–";
  if (!(error > 0)) return Math.abs(value) < 999.5 && value !== 0 ? value.toPrecision(3) : value.toFixed(0);
  const [mantissa, power] = error.toExponential(2).split("e").map(Number);
  const decimals = Math.min(20, Math.max(0, (mantissa < 3.545 ? 1 : 0) - power));
  return `${value.toFixed(decimals)} ± ${(mantissa >= 9.495 ? 10 ** (power + 1) : error).toFixed(decimals)}`;
}

const odds = (prior) => prior / (1 - prior);

// Bayes' theorem.
function purity(curve, i, prior) {
  const s = prior * curve.signal_efficiency[i];
  return s / (s + (1 - prior) * curve.background_efficiency[i]);
}

// The odds s/b keep their relative error when the prior moves, so a purity's error goes as p(1 - p).
function purityError(curve, i, prior, storedPrior) {
  const [now, stored] = [prior, storedPrior].map((each) => purity(curve, i, each)).map((p) => p * (1 - p));
  if (curve.purity_error) return curve.purity_error[i] * (stored > 0 ? now / stored : 1);
  // A section stored by 0.1.0 has only the efficiencies' errors.
  const relative = (side) => curve[`${side}_error`][i] / curve[`${side}_efficiency`][i];
  return now * Math.hypot(relative("signal"), relative("background"));
}

// As in metrics/significance.py. `relative` is the relative uncertainty on b.
function significance(formula, s, b, relative) {
  const variance = (relative * b) ** 2;
  if (!(b > 0)) return NaN;
  if (formula === "s/sqrt(b)") return s / Math.sqrt(b + variance);
  if (formula === "s/sqrt(s+b)") return s / Math.sqrt(s + b + variance);
  const first = (s + b) * Math.log1p((s * b) / (b * b + (s + b) * variance));
  const second = variance > 0 ? ((b * b) / variance) * Math.log1p((variance * s) / (b * (b + variance))) : s;
  return Math.sign(s) * Math.sqrt(2 * Math.max(first - second, 0));
}

// What the explorer shows at the cut `i`, each as [value, error]. Whatever needs a NaN `i` or `prior` is NaN.
function figuresOfMerit(study, curve, i, prior) {
  const figures = {
    signal_efficiency: [curve.signal_efficiency[i], curve.signal_error[i]],
    background_efficiency: [curve.background_efficiency[i], curve.background_error[i]],
    purity: [purity(curve, i, prior), purityError(curve, i, prior, study.signal_prior)],
  };
  if (!Number.isFinite(study.signal_yield)) return figures;
  const storedS = study.signal_yield * curve.signal_efficiency[i];
  const s = storedS * (odds(prior) / odds(study.signal_prior));
  const b = study.background_yield * curve.background_efficiency[i];
  const plain = (formula) => [significance(formula, s, b, study.background_uncertainty)];
  Object.assign(figures, {
    s: [s], b: [b], asimov: plain("asimov"), s_over_sqrt_b: plain("s/sqrt(b)"), s_over_sqrt_sb: plain("s/sqrt(s+b)"),
  });
  if (!curve.significance) return figures;
  // The stored significance, times what the prior does to its formula.
  const relative = curve.background_uncertainty[i];
  const [now, before] = [s, storedS].map((each) => significance(curve.formula, each, b, relative));
  const factor = now === before ? 1 : now / before;
  return { ...figures, sigma: [relative * b], complete: [curve.significance[i] * factor, curve.significance_error?.[i] * factor] };
}
