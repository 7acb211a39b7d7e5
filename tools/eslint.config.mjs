// For the JavaScript outside the dashboard: the Node runner's harness, and the tests' scripts.
import js from "@eslint/js";
import globals from "globals";

export default [js.configs.recommended, { languageOptions: { globals: globals.node } }];
