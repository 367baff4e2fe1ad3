const NO_CUT = 1e300; // A cut beyond this passes all events, or none.
const LOG_ODDS_STEP = 0.1;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const short = (value, digits = 4) => String(Number(value.toPrecision(digits)));

// NaN unless the whole text is one number. Number() alone would take "" for 0, and "0x1" for 1.
function typedNumber(text, isFraction) {
  const match = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(%?)$/i.exec(text.trim().replaceAll("−", "-"));
  if (!match || (match[2] && !isFraction)) return NaN;
  return match[1] / (match[2] ? 100 : 1);
}

// Few digits, for a reader to copy. It is never rounded down, since many events can have the cut as their score.
function cutText(cuts, i) {
  const cut = cuts[i];
  if (Math.abs(cut) >= NO_CUT) return cut < 0 ? "−∞" : "∞";
  const room = Math.min(((cuts[i + 1] ?? Infinity) - cut) / 100, Math.abs(cut) / 1000);
  for (let digits = 4; digits < 17; digits++) {
    const unit = 10 ** (Number(cut.toExponential().split("e")[1]) + 1 - digits);
    const text = [cut, cut + unit / 2].map((each) => short(each, digits)).find((each) => each >= cut && each - cut <= room);
    if (text) return text;
  }
  return String(cut);
}

// The place of the value nearest to `goal`; of equally near ones the first, or the last.
function nearest(values, goal, takeLast) {
  const distances = values.map((value) => (Number.isNaN(value) ? Infinity : Math.abs(value - goal)));
  return distances[takeLast ? "lastIndexOf" : "indexOf"](Math.min(...distances));
}

function roundTicks(low, high) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 6));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => (high - low) / each <= 6);
  const first = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, k) => (first + k) * step);
}

// Where the cuts lie along the axis. A logit axis counts the powers of ten in score/(1 - score).
const places = (curve) => (curve.is_logit ? curve.cuts.map((cut) => Math.log10(odds(clamp(cut, 0, 1)))) : curve.cuts);

function scientific(small) {
  const [mantissa, power] = small.toExponential(1).split("e-");
  return `${mantissa === "1.0" ? "" : `${mantissa}×`}10⁻${power.replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit])}`;
}

// Each tick's place and text.
function axisTicks(curve, low, high) {
  const ticks = roundTicks(low, high);
  if (!curve.is_logit) return ticks.map((tick) => [tick, short(tick, 12).replace(/^-/, "−")]);
  return ticks.map((tick) => {
    const power = Math.abs(tick);
    const tail = power >= 2 && Number.isInteger(power) ? 10 ** -power : Number(short(1 / (1 + 10 ** power), 2));
    const text = power > 4 ? `${tick > 0 ? "1−" : ""}${scientific(tail)}` : short(tick > 0 ? 1 - tail : tail, 12);
    return [-Math.sign(tick) * Math.log10(odds(tail)), text];
  });
}

// The ends of the axis. A few far scores should not squeeze the range in which the efficiencies change.
function axisRange(curve) {
  const [cuts, signal, background] = [places(curve), curve.signal_efficiency, curve.background_efficiency];
  const finite = cuts.filter((cut) => Math.abs(cut) < NO_CUT);
  const [first, last] = [finite[0] ?? 0, finite.at(-1) ?? 0];
  const from = Math.max(first, ...cuts.filter((_, i) => Math.min(signal[i], background[i]) > 0.995));
  const to = Math.min(last, ...cuts.filter((_, i) => Math.max(signal[i], background[i]) < 0.005));
  const [low, high] = to > from ? [Math.max(first, from - (to - from)), Math.min(last, to + (to - from))] : [first, last];
  const margin = (high - low) / 50 || 1;
  return [low - margin, high + margin];
}

const CHART = { left: 42, width: 300, bottom: 175, height: 165 };

function drawChart(chart, curve, at, prior) {
  const [[low, high], along] = [axisRange(curve), places(curve)];
  const x = (place) => CHART.left + CHART.width * clamp((place - low) / (high - low), -100, 100);
  const y = (value) => CHART.bottom - CHART.height * value;
  const axes = chart.querySelector(".axes");
  const add = (tag, attributes, text = "") => {
    const element = axes.appendChild(document.createElementNS(chart.namespaceURI, tag));
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.textContent = text;
  };
  axes.replaceChildren();
  for (const tick of roundTicks(0, 1)) {
    add("line", { x1: x(low), x2: x(high), y1: y(tick), y2: y(tick) });
    add("text", { x: x(low) - 5, y: y(tick) + 4, "text-anchor": "end" }, short(tick));
  }
  for (const [tick, text] of axisTicks(curve, low, high)) {
    add("line", { x1: x(tick), x2: x(tick), y1: y(0) + 4, y2: y(1) });
    add("text", { class: "tick", x: x(tick), y: y(0) + 17, "text-anchor": "middle" }, text);
  }
  chart.querySelector(".x-label").textContent = `Cut on the score${curve.is_logit ? " (logit scale)" : ""}`;
  const lines = {
    signal: curve.signal_efficiency,
    background: curve.background_efficiency,
    purity: curve.cuts.map((_, i) => purity(curve, i, prior)),
  };
  for (const [name, values] of Object.entries(lines)) {
    const points = values.flatMap((value, i) => (Number.isFinite(value) ? [x(along[i]), y(value)] : []));
    chart.querySelector(`polyline.${name}`).setAttribute("points", points.join(" "));
  }
  const marker = chart.querySelector("line.cut");
  marker.style.display = along[at] >= low && along[at] <= high ? "" : "none";
  for (const end of ["x1", "x2"]) marker.setAttribute(end, x(along[at]) || 0);
  const range = curve.is_logit ? "on a logit scale" : `from ${short(low, 2)} to ${short(high, 2)}`;
  chart.setAttribute("aria-label", `The efficiencies and the purity against the cut, ${range}. The list below has their values at the chosen cut.`);
}

// JSON has null for a number that is not finite, and arithmetic would take null for 0.
function readStudy(root) {
  const study = JSON.parse(root.querySelector("script").textContent, (_, value) => value ?? NaN);
  for (const curve of Object.values(study.classifiers)) {
    curve.cuts = curve.cuts.map((cut, i) => (Number.isNaN(cut) ? (i ? Infinity : -Infinity) : cut));
  }
  return study;
}

// The state is a classifier, the place of a cut and a prior. Either number is NaN while its text is not valid.
// Every change goes through `render`, which writes all controls and all numbers, so the two cannot disagree.
function startExplorer(root) {
  const study = readStudy(root);
  const form = root.querySelector("form");
  const fields = form.elements;
  const chart = form.querySelector("svg");
  let name, curve, at, prior;
  let typed = {}; // For "cut" and for "prior": the field that it was last typed in, and what to say about that.

  const CUT_FIELDS = {
    cut: { column: "cuts", what: "cut" },
    // Of cuts that keep the same signal the tightest is best; of those that keep the same background, the loosest.
    signal_goal: { column: "signal_efficiency", what: "signal efficiency", isFraction: true, takeLast: true },
    background_goal: { column: "background_efficiency", what: "background efficiency", isFraction: true },
  };
  const textAt = (column) => (column === "cuts" ? cutText(curve.cuts, at) : short(curve[column][at]));
  const priorText = () => short(prior, clamp(4 - Math.floor(Math.log10(1 - prior) + 1), 4, 17));

  // `editing` is the field that the reader is typing in.
  function render(editing) {
    const write = (field, group, value, text) => {
      const isInvalid = Number.isNaN(value) && typed[group]?.field === field;
      if (field !== editing && !isInvalid) field.value = Number.isNaN(value) ? "" : text();
      field.setAttribute("aria-invalid", isInvalid);
      fields[`${group}_message`].value = typed[group]?.message ?? "";
      fields[`${group}_message`].classList.toggle("invalid", Number.isNaN(value));
    };
    fields.classifier.value = name;
    for (const [field, { column }] of Object.entries(CUT_FIELDS)) write(fields[field], "cut", at, () => textAt(column));
    write(fields.prior, "prior", prior, priorText);
    fields.position.max = curve.cuts.length - 1;
    if (!Number.isNaN(at)) fields.position.value = at;
    fields.position.setAttribute("aria-valuetext", Number.isNaN(at) ? "no valid cut" : textAt("cuts"));
    if (!Number.isNaN(prior)) fields.log_odds.value = Math.log10(odds(prior));
    fields.log_odds.setAttribute("aria-valuetext", Number.isNaN(prior) ? "no valid prior" : priorText());

    for (const [key, [value = NaN, error]] of Object.entries(figuresOfMerit(study, curve, at, prior))) {
      fields[key].value = rounded(value, error);
      fields[key].dataset.value = value;
    }
    const isSparse = curve.background_efficiency[at] <= curve.background_error[at] * Math.sqrt(10);
    fields.caution.value = isSparse ? "Too few background test events pass this cut for these numbers to be reliable." : "";
    for (const text of form.querySelectorAll("[data-classifier]")) text.hidden = text.dataset.classifier !== name;
    drawChart(chart, curve, at, prior);
  }

  function moveCut(place) {
    at = clamp(place, 0, curve.cuts.length - 1);
    typed.cut = null;
    render();
  }

  function movePrior(logOdds) {
    prior = 1 / (1 + 10 ** -clamp(logOdds, -300, 12));
    prior = Number(priorText());
    typed.prior = null;
    render();
  }

  function typeCut(field) {
    const { column, what, isFraction, takeLast } = CUT_FIELDS[field.name];
    const goal = typedNumber(field.value, isFraction);
    if (isFraction ? goal >= 0 && goal <= 1 : Number.isFinite(goal)) {
      at = nearest(curve[column], isFraction ? goal : clamp(goal, curve.cuts[0], curve.cuts.at(-1)), takeLast);
      const isStored = goal === Number(textAt(column));
      typed.cut = { field, message: isStored ? "" : `The numbers are for ${textAt(column)}, the nearest ${what} that this page has.` };
    } else {
      at = NaN;
      typed.cut = { field, message: `The ${what} must be a number${isFraction ? " from 0 to 1, such as 0.8 or 80%" : ", such as 0.5"}.` };
    }
    render(field);
  }

  function typePrior(field) {
    const value = typedNumber(field.value, true);
    prior = value > 0 && value < 1 ? value : NaN;
    typed.prior = { field, message: Number.isNaN(prior) ? "The prior must be a number above 0 and below 1, such as 0.2 or 20%." : "" };
    render(field);
  }

  function choose(classifier) {
    name = classifier;
    curve = study.classifiers[name];
    moveCut(curve.index);
  }

  function reset() {
    prior = study.signal_prior;
    typed = {};
    choose(name ?? fields.classifier.options[0].value);
  }

  // Up and Down take one small step, from the study's own value if the text is not valid.
  function onArrow(field, step) {
    field.addEventListener("keydown", (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      step(direction);
    });
  }

  // An efficiency can be the same at many cuts, and Up should still raise it.
  function stepCut(column, direction) {
    if (Number.isNaN(at)) return moveCut(curve.index);
    const [values, way] = [curve[column], column === "cuts" ? direction : -direction];
    let place = at + way;
    while (values[place] === values[at]) place += way;
    moveCut(place in values ? place : at);
  }

  function pointAt(event) {
    if (!(event.buttons & 1)) return;
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
    const [low, high] = axisRange(curve);
    moveCut(nearest(places(curve), low + (high - low) * clamp((x - CHART.left) / CHART.width, 0, 1)));
  }

  for (const [key, { column }] of Object.entries(CUT_FIELDS)) {
    fields[key].addEventListener("input", () => typeCut(fields[key]));
    onArrow(fields[key], (direction) => stepCut(column, direction));
  }
  fields.prior.addEventListener("input", () => typePrior(fields.prior));
  onArrow(fields.prior, (direction) => movePrior(Math.log10(odds(prior || study.signal_prior)) + direction * LOG_ODDS_STEP));
  fields.position.addEventListener("input", () => moveCut(Number(fields.position.value)));
  const reach = Math.max(5, Math.ceil(Math.abs(Math.log10(odds(study.signal_prior)))) + 1);
  Object.assign(fields.log_odds, { min: -reach, max: reach });
  fields.log_odds.addEventListener("input", () => movePrior(Number(fields.log_odds.value)));
  fields.classifier.addEventListener("input", () => choose(fields.classifier.value));
  fields.start.addEventListener("click", reset);
  for (const type of ["pointerdown", "pointermove"]) chart.addEventListener(type, pointAt);
  form.addEventListener("change", () => render());
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", () => render());
  reset();
}

document.querySelectorAll(".explorer").forEach(startExplorer);
