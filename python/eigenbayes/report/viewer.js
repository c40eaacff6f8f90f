// Turns the picture of the part into a 3D view. Wherever this fails, the picture stays.
// viewer.py describes the scene. Plotly reads markup in its labels, so it is given no user's words.
"use strict";

(async () => {
  const figure = document.getElementById("part");
  const element = name => figure.querySelector(`.${name}`);
  const scene = JSON.parse(document.getElementById("scene").textContent);
  const bytes = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const unpacked = (text, Type) => new Type(bytes(text).buffer);
  const add = (parent, name, text = "") => parent.appendChild(
      Object.assign(document.createElement("span"), {className: name, textContent: text}));
  const FIELD_OF_VIEW = Math.PI / 4;  // Plotly's, from bottom to top
  const MARGIN = 0.02;                // of the diagonal, around the part
  // Plotly's symbol, its size, and a character like it.
  const MARKS = {
    sensor: ["circle", 10, "●"], existing: ["square", 10, "■"], peak: ["diamond", 14, "◆"],
    direct: ["square", 10, "■"], source: ["circle", 17, "●"], inferred: ["cross", 17, "✚"],
  };

  if (!document.createElement("canvas").getContext("webgl")) return;
  const source = new Blob([bytes(document.getElementById("library").textContent)]).stream();
  const library = document.createElement("script");
  library.textContent =
      await new Response(source.pipeThrough(new DecompressionStream("gzip"))).text();
  document.head.append(library);

  const view = element("view"), choice = element("layer"), glass = element("glass");
  const spans = scene.high.map((high, axis) => high - scene.low[axis]);
  const diagonal = Math.hypot(...spans);
  const byAxis = values => ({x: values[0], y: values[1], z: values[2]});
  const [i, j, k] = scene.triangles.map(text => unpacked(text, Uint32Array));
  const points = scene.points.map(
      (text, axis) => Float64Array.from(unpacked(text, Float32Array), x => x + scene.low[axis]));
  for (const layer of scene.layers) {
    layer.codes = Float32Array.from(unpacked(layer.codes, Uint16Array));
    choice.add(new Option(layer.title));
  }
  const chosen = () => scene.layers[choice.selectedIndex];

  function surface() {
    const layer = chosen(), count = layer.colours.length;
    const steps = layer.colours.flatMap((each, n) => [[n / count, each], [(n + 1) / count, each]]);
    return {
      type: "mesh3d", ...byAxis(points), i, j, k, hoverinfo: "none", showscale: false,
      intensity: layer.codes.map(code => code > scene.levels ? 0 : code),
      intensitymode: layer.onCells ? "cell" : "vertex",
      cmin: layer.names ? -0.5 : 0, cmax: layer.names ? count - 0.5 : scene.levels,
      colorscale: layer.names ? steps : layer.colours.map((each, n) => [n / (count - 1), each]),
      opacity: glass.checked ? 0.25 : 1, flatshading: true,
      lighting: {ambient: 0.6, diffuse: 0.55, specular: 0.02, fresnel: 0, roughness: 1,
                 facenormalsepsilon: 0, vertexnormalsepsilon: 0},
      lightposition: {x: -4e4, y: 9e4, z: 2e3},
    };
  }

  const marks = {
    type: "scatter3d", mode: "markers", hoverinfo: "none",
    ...byAxis([0, 1, 2].map(axis => scene.marks.map(mark => mark.place[axis]))),
    marker: {
      color: scene.marks.map(mark => scene.markColours[mark.kind]), opacity: 1,
      size: scene.marks.map(
          ({kind}) => MARKS[kind][1] * (kind !== "peak" && scene.marks.length > 50 ? 0.6 : 1)),
      symbol: scene.marks.map(mark => MARKS[mark.kind][0]),
      line: {color: "#000000", width: 1},
    },
  };

  const ends = unpacked(scene.creases, Uint32Array);
  const creases = {
    type: "scatter3d", mode: "lines", hoverinfo: "skip", line: {color: "#333333", width: 2.5},
    ...byAxis(points.map(x => [...ends].flatMap((end, n) => n % 2 ? [x[end], null] : [x[end]]))),
  };

  function firstCamera() {
    const distance = 1.4 * Math.max(1, 1.35 * view.clientHeight / view.clientWidth);
    return {eye: byAxis(scene.eye.map(x => x * distance)), up: byAxis([0, 0, 1]),
            center: byAxis([0, 0, -0.05])};
  }

  // The layout's copy is stale during a drag, and after one by touch.
  const camera = () => view._fullLayout.scene._scene?.getCamera() ?? view.layout.scene.camera;

  // Where places are in the view, in pixels. The scene's unit of length is the diagonal.
  function projected(places) {
    const now = camera(), vector = ({x, y, z}) => [x, y, z];
    const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    const cross = (a, b) => [1, 2, 0].map(n => a[n] * b[(n + 1) % 3] - a[(n + 1) % 3] * b[n]);
    const unit = a => a.map(x => x / Math.hypot(...a));
    const eye = vector(now.eye), ahead = unit(vector(now.center).map((x, n) => x - eye[n]));
    const right = unit(cross(ahead, vector(now.up))), up = cross(right, ahead);
    const focal = view.clientHeight / 2 / Math.tan(FIELD_OF_VIEW / 2);
    return places.map(place => {
      const ray = place.map((x, n) => (x - scene.low[n] - spans[n] / 2) / diagonal - eye[n]);
      const scale = focal / Math.max(dot(ray, ahead), 1e-6);
      return [view.clientWidth / 2 + scale * dot(ray, right),
              view.clientHeight / 2 - scale * dot(ray, up)];
    });
  }

  // Puts each name at the nearest place that covers least, trying outward directions first.
  function arrange(labels, spots) {
    const middle = [0, 1].map(n => spots.reduce((sum, spot) => sum + spot[n], 0) / spots.length);
    const taken = spots.map(spot => ({at: spot, half: [7, 7]}));
    labels.forEach((label, index) => {
      const spot = spots[index], half = [label.name.offsetWidth / 2, label.name.offsetHeight / 2];
      const outward = Math.atan2(spot[1] - middle[1], spot[0] - middle[0]);
      let best = {covered: Infinity};
      for (const gap of [1, 14, 30, 50]) {
        for (const turn of [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6]) {
          const way = [Math.cos, Math.sin].map(part => part(outward + turn * Math.PI / 6));
          const reach = gap + Math.min(...way.map((x, n) => (half[n] + 7) / Math.abs(x)));
          const at = spot.map((x, n) => x + reach * way[n]);
          const overlap = (box, n) =>
              Math.max(0, half[n] + box.half[n] + 1 - Math.abs(at[n] - box.at[n]));
          const covered = taken.reduce((sum, box) => sum + overlap(box, 0) * overlap(box, 1), 0);
          if (covered < best.covered) best = {covered, at, half, reach, way};
        }
      }
      taken.push(best);
      const [x, y] = best.way;
      label.name.style.left = `${best.reach * x}px`;
      label.name.style.top = `${best.reach * y}px`;
      label.line.style.width = `${best.reach}px`;
      label.line.style.transform = `rotate(${Math.atan2(y, x)}rad)`;
    });
  }

  // Unlike markers, names lie over the surface, so a buried sensor still shows. They follow the
  // part while it turns, and are arranged anew once it rests.
  function showNames() {
    const named = scene.marks.filter(mark => mark.caption), sheet = add(view, "names");
    const labels = named.map(mark => {
      const pin = add(sheet, `pin ${mark.kind}`);
      return {pin, line: add(pin, "line"), name: add(pin, "name", mark.caption)};
    });
    let last = "", isArranged = false;
    (function follow() {
      const spots = projected(named.map(mark => mark.place));
      const now = String(spots.flat().map(Math.round));
      if (now !== last) {
        spots.forEach(([x, y], n) => labels[n].pin.style.transform = `translate(${x}px, ${y}px)`);
      } else if (!isArranged) {
        arrange(labels, spots);
      }
      isArranged = now === last;
      last = now;
      if (named.length > 0) requestAnimationFrame(follow);
    })();
  }

  function axis(index) {
    const margin = MARGIN * diagonal;
    return {title: {text: "xyz"[index], font: {size: 12}}, tickfont: {size: 10},
            nticks: Math.max(2, Math.round(8 * spans[index] / diagonal)), showspikes: false,
            range: [scene.low[index] - margin, scene.high[index] + margin], zeroline: false,
            color: "#666666", gridcolor: "#e4e4e4", exponentformat: "e"};
  }

  function showKey() {
    const layer = chosen(), key = element("key");
    key.replaceChildren();
    if (layer.names) {
      layer.names.forEach(
          (name, n) => add(key, "swatch", name).style.borderColor = layer.colours[n]);
      return;
    }
    const bar = add(key, "bar");
    bar.style.background = `linear-gradient(to right, ${layer.colours})`;
    for (const [share, text] of layer.ticks) add(bar, "tick", text).style.left = `${100 * share}%`;
    add(key, "label", layer.label);
  }

  function valueAt(index) {
    const layer = chosen(), code = layer.codes[index], share = code / scene.levels;
    if (layer.names) return layer.names[code] ?? "";
    if (!(share <= 1)) return "no value";
    const value = layer.logarithmic ? layer.low * (layer.high / layer.low) ** share
                                    : layer.low + share * (layer.high - layer.low);
    const digits = 4 + Math.log10(Math.max(Math.abs(value) / (layer.high - layer.low), 1));
    return String(Number(value.toPrecision(Math.min(Math.floor(digits), 15))));
  }

  function nameOf({kind, name}) {
    const words = {source: "A point source", inferred: "An inferred source",
                   direct: "A direct reading"}[kind];
    return words ? words + (name && ` (${name})`) : name || "A sensor";
  }

  function showMarksKey() {
    for (const [kind, words] of Object.entries(scene.key)) {
      const entry = add(element("kinds"), "kind");
      add(entry, "symbol", MARKS[kind][2]).style.color = scene.markColours[kind];
      entry.append(` ${words}`);
    }
  }

  function describe({points: [point]}) {
    const place = [point.x, point.y, point.z].map(
        x => Math.abs(x) < 1e-4 * diagonal ? 0 : Number(x.toPrecision(4)));
    const mark = point.curveNumber === 1 && scene.marks[point.pointNumber];
    const what = mark ? nameOf(mark) : valueAt(point.pointNumber);
    element("reading").textContent = `${what} at (${place.join(", ")}) ${scene.length}`;
  }

  function zoom(factor) {
    const now = camera();
    const eye = [..."xyz"].map(x => now.center[x] + factor * (now.eye[x] - now.center[x]));
    return Plotly.relayout(view, {"scene.camera": {...now, eye: byAxis(eye)}});
  }

  function repaint() {
    showKey();
    const layout = {...view.layout, scene: {...view.layout.scene, camera: camera()}};
    return Plotly.react(view, [surface(), marks, creases], layout);
  }

  figure.classList.add("turnable");
  try {
    showKey();
    await Plotly.newPlot(view, [surface(), marks, creases], {
      margin: {l: 0, r: 0, t: 0, b: 0}, showlegend: false, font: {family: "system-ui, sans-serif"},
      scene: {xaxis: axis(0), yaxis: axis(1), zaxis: axis(2), camera: firstCamera(),
              dragmode: "turntable", aspectmode: "manual",
              aspectratio: byAxis(spans.map(span => span / diagonal + 2 * MARGIN))},
    }, {displayModeBar: false, scrollZoom: false, responsive: true});
  } catch (problem) {
    figure.classList.remove("turnable");
    throw problem;
  }
  if (scene.marks.length > 0) element("reading").append(" See through it to find what is inside.");
  if (scene.length) add(view, "lengths", `x, y and z in ${scene.length}`);
  showNames();
  showMarksKey();
  view.on("plotly_hover", describe);
  choice.onchange = glass.onchange = repaint;
  element("nearer").onclick = () => zoom(0.8);
  element("farther").onclick = () => zoom(1.25);
  element("reset").onclick = () => Plotly.relayout(view, {"scene.camera": firstCamera()});
  figure.classList.add("ready");
})();
