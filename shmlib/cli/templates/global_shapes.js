// Animate the selected mode shape on a canvas, in the same view as the printed figure.
(() => {
  const PERIOD_MS = 1600, RADIANS_PER_PIXEL = 0.01, RADIANS_PER_KEY = 0.1, AXIS_PIXELS = 24;
  const BLUE = "#0072B2", GREY = "#B0B0B0";
  const data = JSON.parse(document.getElementById("animation-data").textContent);
  const figure = document.getElementById("animation");
  const [select, button, checkbox, canvas] =
    ["select", "button", "input", "canvas"].map((tag) => figure.querySelector(tag));
  const context = canvas.getContext("2d");
  const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
  const radius = Math.max(...data.coordinates.map((point) => Math.hypot(...point))) + 1.2 * data.amplitude;
  let { azimuth, elevation } = data;
  let phase = 0, frameId = null, pointer = null;

  function projectPoint([x, y, z]) {
    const depth = x * Math.cos(azimuth) + y * Math.sin(azimuth);
    return [y * Math.cos(azimuth) - x * Math.sin(azimuth), depth * Math.sin(elevation) - z * Math.cos(elevation)];
  }

  function drawLine(start, end, colour, width, isDashed = false) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width });
    context.setLineDash(isDashed ? [4, 4] : []);
    context.beginPath();
    context.moveTo(...start);
    context.lineTo(...end);
    context.stroke();
  }

  function drawFrame() {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "12px system-ui, sans-serif";
    const scale = Math.min(width, height) / (2 * radius);
    const toPixels = (point) => projectPoint(point).map((value, axis) => [width, height][axis] / 2 + scale * value);
    const shape = data.displacements[select.selectedIndex], isMeasured = data.isMeasured[select.selectedIndex];
    const factor = data.amplitude * Math.cos(phase);
    const rest = data.coordinates.map(toPixels);
    const points = data.coordinates.map((point, node) =>
      toPixels(point.map((value, axis) => value + factor * shape[node][axis])));
    for (const [a, b] of data.lines) drawLine(rest[a], rest[b], GREY, 1);
    for (const [a, b] of data.lines) {
      const isSolid = isMeasured[a] && isMeasured[b];
      drawLine(points[a], points[b], BLUE, isSolid ? 2 : 1, !isSolid);
    }
    points.forEach(([x, y], node) => {
      drawLine(rest[node], [x, y], GREY, 1);
      Object.assign(context, { strokeStyle: BLUE, fillStyle: isMeasured[node] ? BLUE : "white" });
      context.beginPath();
      context.arc(x, y, 3, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
      context.fillStyle = "black";
      if (checkbox.checked) context.fillText(data.names[node], x + 5, y - 5);
    });
    const origin = [1.5 * AXIS_PIXELS, height - 1.5 * AXIS_PIXELS];
    ["x", "y", "z"].forEach((label, index) => {
      const direction = projectPoint([0, 0, 0].with(index, AXIS_PIXELS));
      const [x, y] = direction.map((value, axis) => origin[axis] + value);
      drawLine(origin, [x, y], "black", 1);
      context.fillText(label, x + 3, y);
    });
  }

  function advanceFrame(time) {
    phase = (2 * Math.PI * time) / PERIOD_MS;
    drawFrame();
    frameId = requestAnimationFrame(advanceFrame);
  }

  function setPlaying(isPlaying) {
    cancelAnimationFrame(frameId);
    frameId = isPlaying ? requestAnimationFrame(advanceFrame) : null;
    button.textContent = isPlaying ? "Pause" : "Play";
    phase = 0; // a paused shape rests at its full amplitude
    drawFrame();
  }

  function rotateView(right, down) {
    azimuth -= right;
    elevation = Math.max(-Math.PI / 2, Math.min(Math.PI / 2, elevation + down));
    drawFrame();
  }

  button.onclick = () => setPlaying(frameId === null);
  reducedMotion.onchange = () => setPlaying(!reducedMotion.matches);
  select.onchange = checkbox.onchange = drawFrame;
  addEventListener("resize", drawFrame);
  canvas.onpointerdown = (event) => {
    pointer = event;
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = () => (pointer = null);
  canvas.onpointermove = (event) => {
    if (!pointer) return;
    rotateView(RADIANS_PER_PIXEL * (event.clientX - pointer.clientX), RADIANS_PER_PIXEL * (event.clientY - pointer.clientY));
    pointer = event;
  };
  canvas.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    rotateView(...step.map((value) => RADIANS_PER_KEY * value));
  };
  figure.hidden = false;
  setPlaying(!reducedMotion.matches);
})();
