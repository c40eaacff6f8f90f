// Turns the picture of the part into a 3D view. Wherever this fails, the picture stays.
// viewer.py describes the scene. Users' words reach the page only through textContent or plain().
"use strict";

(async () => {
  const figure = document.getElementById("part");
  const element = name => figure.querySelector(`.${name}`);
  const scene = JSON.parse(document.getElementById("scene").textContent);
  const bytes = text => Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
  const unpacked = (text, Type) => new Type(bytes(text).buffer);
  // Plotly reads tags in its labels, and these entities as text.
  const plain = text => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
  const MARK_COLOURS = {sensor: "#ffffff", existing: "#999999", peak: "#d55e00"};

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
      opacity: glass.checked ? 0.35 : 1, flatshading: true,
      lighting: {ambient: 0.6, diffuse: 0.55, specular: 0.02, fresnel: 0, roughness: 1,
                 facenormalsepsilon: 0, vertexnormalsepsilon: 0},
      lightposition: {x: -4e4, y: 9e4, z: 2e3},
    };
  }

  const marks = {
    type: "scatter3d", mode: "markers", hoverinfo: "none",
    ...byAxis([0, 1, 2].map(axis => scene.marks.map(mark => mark.place[axis]))),
    marker: {
      color: scene.marks.map(mark => MARK_COLOURS[mark.kind]), opacity: 1,
      size: scene.marks.map(mark => mark.kind === "peak" ? 14 : scene.marks.length > 50 ? 6 : 10),
      symbol: scene.marks.map(
          mark => ({sensor: "circle", existing: "square", peak: "diamond"})[mark.kind]),
      line: {color: "#000000", width: 1},
    },
  };

  const ends = unpacked(scene.creases, Uint32Array);
  const creases = {
    type: "scatter3d", mode: "lines", hoverinfo: "skip", line: {color: "#333333", width: 2.5},
    ...byAxis(points.map(x => [...ends].flatMap((end, n) => n % 2 ? [x[end], null] : [x[end]]))),
  };

  figure.classList.add("turnable");
  const room = view.clientWidth < 500 ? 1 : 0;
  // Unlike markers these are drawn over the surface, so a buried sensor still shows.
  const annotations = scene.marks.filter(mark => mark.caption).map(mark => ({
    ...byAxis(mark.place), text: plain(mark.caption),
    ax: mark.offsets[room][0], ay: -mark.offsets[room][1],
    arrowhead: 6, arrowsize: 1.4, arrowwidth: 1, arrowcolor: "#000000", borderpad: 1,
    bgcolor: mark.kind === "peak" ? MARK_COLOURS.peak : "rgba(255,255,255,0.85)",
    font: {size: scene.fontSize, color: mark.kind === "peak" ? "#ffffff" : "#000000"},
  }));

  function camera() {
    const distance = 1.4 * Math.max(1, 1.35 * view.clientHeight / view.clientWidth);
    return {eye: byAxis(scene.eye.map(x => x * distance)), up: byAxis([0, 0, 1]),
            center: byAxis([0, 0, -0.05])};
  }

  function axis(index) {
    const margin = 0.02 * diagonal;
    return {title: {text: plain(scene.axes[index]), font: {size: 12}}, tickfont: {size: 10},
            nticks: Math.max(2, Math.round(8 * spans[index] / diagonal)), showspikes: false,
            range: [scene.low[index] - margin, scene.high[index] + margin], zeroline: false,
            color: "#666666", gridcolor: "#e4e4e4", exponentformat: "e"};
  }

  function showKey() {
    const layer = chosen(), key = element("key");
    const add = (parent, name, text = "") => parent.appendChild(
        Object.assign(document.createElement("span"), {className: name, textContent: text}));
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

  function describe({points: [point]}) {
    const place = [point.x, point.y, point.z].map(
        x => Math.abs(x) < 1e-4 * diagonal ? 0 : Number(x.toPrecision(4)));
    const mark = point.curveNumber === 1 && scene.marks[point.pointNumber];
    const what = mark ? mark.name || "A sensor" : valueAt(point.pointNumber);
    element("reading").textContent = `${what} at (${place.join(", ")}) ${scene.length}`;
  }

  function zoom(factor) {
    const now = view.layout.scene.camera;
    const eye = [..."xyz"].map(x => now.center[x] + factor * (now.eye[x] - now.center[x]));
    return Plotly.relayout(view, {"scene.camera": {...now, eye: byAxis(eye)}});
  }

  function repaint() {
    showKey();
    return Plotly.react(view, [surface(), marks, creases], view.layout);
  }

  try {
    showKey();
    await Plotly.newPlot(view, [surface(), marks, creases], {
      margin: {l: 0, r: 0, t: 0, b: 0}, showlegend: false, font: {family: "system-ui, sans-serif"},
      scene: {xaxis: axis(0), yaxis: axis(1), zaxis: axis(2), annotations, camera: camera(),
              dragmode: "turntable", aspectmode: "manual",
              aspectratio: byAxis(spans.map(span => span / diagonal + 0.04))},
    }, {displayModeBar: false, scrollZoom: false, responsive: true});
  } catch (problem) {
    figure.classList.remove("turnable");
    throw problem;
  }
  view.on("plotly_hover", describe);
  choice.onchange = glass.onchange = repaint;
  element("nearer").onclick = () => zoom(0.8);
  element("farther").onclick = () => zoom(1.25);
  element("reset").onclick = () => Plotly.relayout(view, {"scene.camera": camera()});
  figure.classList.add("ready");
})();
