const PNG_SCALE = 4;

function download(blob, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  link.download = name;
  link.click();
}

async function asPng(svg, file) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  await image.decode();
  const canvas = document.createElement("canvas");
  canvas.width = PNG_SCALE * svg.viewBox.baseVal.width;
  canvas.height = PNG_SCALE * svg.viewBox.baseVal.height;
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

for (const button of document.querySelectorAll("figure button")) {
  button.parentElement.hidden = false;
  button.addEventListener("click", async () => {
    const figure = button.closest("figure");
    const svg = figure.querySelector("svg");
    const file = new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
    const blob = button.value === "png" ? await asPng(svg, file) : file;
    download(blob, `${figure.dataset.chart}.${button.value}`);
  });
}
