// A criterion's slider moves a logarithm, and its label shows the value.
for (const criterion of document.querySelectorAll(".criterion")) {
  const slider = criterion.querySelector("input");
  const show = () => {
    const value = Number((10 ** Number($(slider).data("from"))).toPrecision(2));
    criterion.querySelector(".value").textContent = value < 1e-3 ? value.toExponential() : value;
  };
  $(slider).on("change", show);
  show();
}

// The server refuses a file that is too large, but only once the browser has sent it all.
for (const uploader of document.querySelectorAll(".uploader")) {
  uploader.addEventListener(
    "change",
    (event) => {
      if (event.target.files?.[0]?.size > Number(uploader.dataset.limit)) {
        event.stopPropagation();
        event.target.value = "";
        Shiny.setInputValue(`${event.target.id}_too_large`, true, { priority: "event" });
      }
    },
    { capture: true },
  );
}
