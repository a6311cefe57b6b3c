// What `podpath diagnose` prints for each capture, so that a change of wording shows in review.
// After a change, run this file with `--update` and read the difference.
import { expect, it } from 'vitest';
import { CAPTURE_NAMES, capture } from '../../packages/engine/src/testing/index.ts';
import { renderDiagnosis } from '../../services/cli/src/output/diagnosis.ts';

it.each(CAPTURE_NAMES)('words the diagnosis of %s as reviewed', async (name) => {
  await expect(`${renderDiagnosis(capture(name).diagnose())}\n`).toMatchFileSnapshot(`rendered/${name}.txt`);
});
