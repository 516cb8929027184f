// A person who has only `requorum ui`.
// This takes as long as a whole sample.
import { describe, test } from 'vitest';
import { lacksChromium } from '../support/browser.js';
import { restoreFromPages } from '../support/pages.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksChromium('the restores from requorum ui'))('requorum ui', () => {
  const world = useLab({ distro: 'k3s', servers: 1, controllers: true });

  test('a namespace is brought back, and a restore is approved and undone', { timeout: 600_000 }, () =>
    restoreFromPages(world),
  );
});
