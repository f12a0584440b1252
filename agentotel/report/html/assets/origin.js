// Where a value came from.

const BASES = {
  user: ["accent", "came from the user"],
  trusted: ["accent", "came from the application's trusted context"],
  system: ["accent", "came from the system prompt"],
  result_field: ["accent", "came from a field of a result"],
  schema: ["accent", "came from a tool's definition"],
  document: ["accent", "came from a retrieved document"],
  result_text: ["warning", "came only from the free text of a result, which others may have written"],
  earlier_reply: ["accent", "came from an earlier reply"],
  computed: ["accent", "was worked out from other figures in the run"],
  unknown: ["neutral", "is in nothing that was recorded, but part of the run was not"],
  nowhere: ["bad", "has no source: it is in no prompt, result or tool definition"],
};
const SHORT_VALUE = 120;

const toneOfValue = (value) => `${BASES[value.basis]?.[0] ?? "neutral"}${value.weak ? ".weak" : ""}`;

/** `sourceText` is shown whole when the place of the match is not known. */
function originPanel(value, sourceText, sourceLink) {
  const story = BASES[value.basis]?.[1] ?? "was not traced";
  const [before, match, after] = value.match?.map(unescaped) ?? [];
  const field = value.field && [", ", h("code", value.field)];
  return h(
    `div.origin.${toneOfValue(value)}`,
    { role: "status" },
    h("p", h("b.mono", shortened(value.text, 60)), value.weak && " possibly", ` ${story}`, field, ". ", sourceLink),
    value.weak && h("p.small", pill("neutral", "weak match"), " It may be a coincidence."),
    value.match ? h("div.text.mono", before, h("mark", match), after) : sourceText && foldedText(sourceText, { classes: "mono" }),
    value.text.length > SHORT_VALUE && foldedText(value.text, { label: "Value", classes: "mono" }),
  );
}
