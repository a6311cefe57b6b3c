import { writeFileSync } from 'node:fs';
import { rulesManual } from '../packages/engine/src/rules/manual.ts';

writeFileSync(new URL('../docs/rules.md', import.meta.url), rulesManual());
