import { RANCHER } from './rancher.js';
import { CREDENTIALS } from './credentials.js';
import { DATABASE } from './database.js';
import { HOST } from './host.js';
import { KERNEL } from './kernel.js';
import { MEMBERSHIP } from './membership.js';
import { RESET } from './reset.js';
import { SETTINGS } from './settings.js';
import { SNAPSHOTS } from './snapshots.js';
import { SYMPTOMS } from './symptoms.js';
import { WEBHOOKS } from './webhooks.js';

/** Of two with equal trust, the earlier outranks the later. */
export const SIGNATURES = [
  SNAPSHOTS,
  RESET,
  DATABASE,
  SETTINGS,
  HOST,
  KERNEL,
  MEMBERSHIP,
  CREDENTIALS,
  SYMPTOMS,
  WEBHOOKS,
  RANCHER,
].flat();
