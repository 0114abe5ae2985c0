// Reads a JSON list of diagrams, and prints for each the SVG that Mermaid renders, or its error.
import { readFileSync } from "node:fs";
import mermaid from "mermaid";

const results = [];
for (const text of JSON.parse(readFileSync(0, "utf8"))) {
  results.push(await mermaid.render("diagram", text).catch((error) => ({ error: String(error) })));
}
console.log(JSON.stringify(results));
