"use strict";

const articles = [...document.querySelectorAll("article")];

function draw(article) {
  const { axes, figures, config } = JSON.parse(article.querySelector("script").textContent);
  article.querySelectorAll(".vc-figure").forEach((place, index) => {
    const { data, layout } = figures[index];
    Plotly.react(place, data.map((trace) => ({ ...trace, x: axes[trace.x] })), layout, config);
  });
}

// One asset is shown and drawn at a time, so that a long watchlist opens as quickly as a single file.
function show() {
  const chosen = articles[Number(location.hash.replace("#asset-", "")) - 1] ?? articles[0];
  const rows = document.querySelectorAll(".vc-overview tbody tr");
  articles.forEach((article, index) => {
    article.hidden = article !== chosen;
    rows[index]?.setAttribute("aria-current", article === chosen);
  });
  draw(chosen);
}

addEventListener("hashchange", show);
show();
