import js from "@eslint/js";
import globals from "globals";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  // The benchmark's peers are written for other runtimes.
  { ignores: ["internal/admin/dashboard/assets/lightweight-charts/", "bench/", "**/.*/", "dist/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Text must stay text." }))],
    },
  },
  { files: ["clients/js/*.js"], languageOptions: { globals: globals["shared-node-browser"] } },
  { files: ["internal/admin/dashboard/**"], languageOptions: { globals: globals.browser } },
  { files: ["**/test/**/*.js"], languageOptions: { globals: globals.node } },
];
