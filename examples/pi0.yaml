# A kinematic fit of two photons to the π⁰ mass, once for each of 20,000 generated decays.
#
#   mvaflow run examples/pi0.yaml
#
# For your own events, replace `generate` and `n_events` by `files: [photons.root]`.
results: results/pi0

constrained_fits:
  pi0:
    title: Two photons fitted to the π⁰ mass
    events: {generate: pi0, n_events: 20000}
    # Each value comes from the column of the same name. Its uncertainty, `error`, can be any formula of the columns.
    measured:
      E1: {error: sigma_E1}
      theta1: {error: sigma_theta1}
      phi1: {error: sigma_phi1}
      E2: {error: sigma_E2}
      theta2: {error: sigma_theta2}
      phi2: {error: sigma_phi2}
    constraints:
      - 2*E1*E2*(1 - cos(theta1)*cos(theta2) - sin(theta1)*sin(theta2)*cos(phi1 - phi2)) == 0.1349768^2
    derived:
      E: E1 + E2
    # A simulation knows the true values. They give the resolution before and after the fit.
    truth:
      E: true_E1 + true_E2
      E1: true_E1
      E2: true_E2
    labels:
      E: {label: π⁰ energy, unit: GeV}
      E1: {label: E₁, unit: GeV}
      E2: {label: E₂, unit: GeV}
      theta1: {label: θ₁, unit: rad}
      theta2: {label: θ₂, unit: rad}
      phi1: {label: φ₁, unit: rad}
      phi2: {label: φ₂, unit: rad}
