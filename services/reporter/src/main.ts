// What the chart starts. It does the same as `podpath reporter`, without the libraries that the full command loads.
import { dryRun, PROGRAMS, runProgram } from './programs.ts';
import { messageOf } from './support/log.ts';

async function main([given, ...flags]: string[]): Promise<void> {
  const name = PROGRAMS.find((program) => program === given);
  if (!name || flags.some((flag) => flag !== '--dry-run')) {
    throw new Error(`usage: reporter.js ${PROGRAMS.join('|')} [--dry-run]`);
  }
  if (flags.length > 0) console.log(await dryRun(name, process.env));
  else await runProgram(name, process.env);
}

main(process.argv.slice(2)).catch((error) => {
  console.error(`podpath: ${messageOf(error)}`);
  process.exitCode = 2;
});
