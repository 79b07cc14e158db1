// Teach and try: record demonstrations on one side, and see what the names make of people on the other.

import { html } from "../core/preact.js";
import { useLive, useQuery } from "../core/service.js";
import { useChoice } from "./choice.js";
import { Names } from "./names.js";
import { Recorder } from "./recorder.js";
import { useRecording } from "./recording.js";
import { Review } from "./review.js";
import { Starts } from "./starts.js";

export default function Teach() {
  const frames = useLive((live) => live.frames);
  const choice = useChoice();
  const recording = useRecording(choice);
  const { data } = useQuery(frames ? "starts" : null, {}, { every: 500 });
  const starts = data?.starts ?? [];
  return html`
    <div class="teach">
      <div class="teach-record stack" tabindex="-1">
        <${Recorder} choice=${choice} recording=${recording} />
        ${recording.waiting.map((take) => html`<${Review} key=${take.take} take=${take} choice=${choice} recording=${recording} />`)}
      </div>
      <${Names} choice=${choice} recording=${recording} starts=${starts} />
      ${frames && html`<${Starts} starts=${data?.starts} choice=${choice} />`}
    </div>
  `;
}
