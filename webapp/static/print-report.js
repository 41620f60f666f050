// A printout's button. Without scripts it stays hidden, and the browser's own command does as well.
"use strict";

const printButton = document.getElementById("print-report");
printButton.hidden = false;
printButton.addEventListener("click", () => window.print());
