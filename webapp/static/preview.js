// A preview's button applies what was previewed. Once the fields above say something else, it must go.
"use strict";

document.getElementById("proposal")?.addEventListener("input", () => document.querySelector("#preview:has(form)")?.remove());
