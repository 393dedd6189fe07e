// Files of sequences. A model of images also takes a pasted or a drawn one.

function panel(model) {
  const chosen = (files) => show(async () => {
    const replies = await Promise.all(files.map(upload));
    return replies.flatMap((reply, i) => {
      const isImage = files[i].type.startsWith("image/");
      const picture = isImage ? [element("img", { src: URL.createObjectURL(files[i]), alt: "", height: 84 })] : [];
      return [...picture, ...sections(reply.results)];
    });
  });
  if (!model.image) {
    const shape = `steps of ${model.features} number${model.features > 1 ? "s" : ""}`;
    return [filePicker(`Choose or drop a file of sequences, with ${shape}.`, "", chosen)];
  }
  return [filePicker("Choose, drop or paste an image.", "image/*", chosen), ...drawingPad(chosen)];
}

function drawingPad(drawn) {
  const canvas = element("canvas", { width: 224, height: 224, "aria-label": "Drawing pad" });
  const pen = Object.assign(canvas.getContext("2d"), { strokeStyle: "white", lineWidth: 18, lineCap: "round", lineJoin: "round" });
  const clear = () => pen.fillRect(0, 0, canvas.width, canvas.height);

  function draw(event) {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    pen.lineTo(event.offsetX + 0.01, event.offsetY);
    pen.stroke();
  }

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    pen.beginPath();
    pen.moveTo(event.offsetX, event.offsetY);
    draw(event);
  });
  canvas.addEventListener("pointermove", draw);
  canvas.addEventListener("pointerup", () => canvas.toBlob((blob) => drawn([new File([blob], "drawing.png")])));
  clear();
  return [element("label", {}, "Or draw one:"), canvas, element("button", { onclick: clear }, "Clear")];
}
