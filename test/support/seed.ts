import fc from 'fast-check';

// Property tests are seeded, so a failure repeats. Set PODPATH_TEST_SEED to explore other cases.
fc.configureGlobal({ seed: Number(process.env.PODPATH_TEST_SEED ?? 20_261_225) });
