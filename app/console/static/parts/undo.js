// Undo and redo. Each names its step, so the service refuses it if someone else has made another meanwhile.

import { html } from "../core/preact.js";
import { useQuery } from "../core/service.js";
import { ActionButton } from "./action-button.js";
import { toast } from "./toasts.js";

const PAST = { undo: "Undid", redo: "Redid" };

/** The steps that `undo` and `redo` would take now, if any. */
export function useSteps() {
  const steps = useQuery("steps").data?.steps ?? [];
  return { undo: steps.findLast((step) => !step.undone), redo: steps.find((step) => step.undone) };
}

export function StepButton({ op, step, ...rest }) {
  const onDone = () => toast(`${PAST[op]} ${step.description}.`);
  return html`<${ActionButton} op=${op} args=${{ step: step?.id }} disabled=${!step} onDone=${onDone} ...${rest} />`;
}
