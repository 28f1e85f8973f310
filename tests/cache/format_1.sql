-- A database of format 1, which every later release must open whole. Never edit it.
PRAGMA application_id = 1953853028;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL, architecture TEXT NOT NULL, processors INTEGER NOT NULL, shared_bytes INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO devices VALUES('13be2deeef381a4bce6fa90597e2f31c','NVIDIA H200','sm_90a',132,232448);
CREATE TABLE records (
  device TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  complete INTEGER, created_us INTEGER, id TEXT,
  dtype TEXT NOT NULL, shape TEXT NOT NULL, fallback TEXT NOT NULL, compiler TEXT NOT NULL,
  variant TEXT NOT NULL, time_us REAL NOT NULL, fingerprint TEXT NOT NULL,
  PRIMARY KEY (device, operation, kind, extent0, extent1, extent2, extent3, complete, created_us, id)
) WITHOUT ROWID;
INSERT INTO records VALUES('13be2deeef381a4bce6fa90597e2f31c','matmul','dtype=int32',64,2,3,1,1,1000,'ef46baad6fac856690814cb0e1cbd4e8','int32','64x2x3','native{tile=16}','13.0','limbs{tile=128}',12.5,'f1');
CREATE TABLE candidates (
  record TEXT, place INTEGER,
  variant TEXT NOT NULL, time_us REAL, note TEXT NOT NULL, fingerprint TEXT NOT NULL,
  PRIMARY KEY (record, place)
) WITHOUT ROWID;
INSERT INTO candidates VALUES('ef46baad6fac856690814cb0e1cbd4e8',1,'limbs{tile=128}',12.5,'','f1');
INSERT INTO candidates VALUES('ef46baad6fac856690814cb0e1cbd4e8',2,'native{tile=32}',40.10000000000000142,'dropped early','f2');
INSERT INTO candidates VALUES('ef46baad6fac856690814cb0e1cbd4e8',3,'thin',NULL,'it''s "wide"; --','');
CREATE TABLE cubins (key TEXT NOT NULL PRIMARY KEY, checksum TEXT NOT NULL, image BLOB NOT NULL);
INSERT INTO cubins VALUES('one','e26c05a75cc42d6fa4cc9a045f42329e',X'00454c46ff');
INSERT INTO cubins VALUES('two','6bfe97b22f8af3b284aaa221cd336058',X'6f7468657220636f6465');
CREATE TABLE probes (
  device TEXT, created_us INTEGER, id TEXT, place INTEGER,
  subject TEXT NOT NULL, metric TEXT NOT NULL, value REAL NOT NULL,
  PRIMARY KEY (device, created_us, id, place)
) WITHOUT ROWID;
CREATE VIEW winners AS
SELECT d.name AS device, r.operation, r.dtype, r.shape, r.variant, r.time_us, r.kind, d.architecture, r.complete,
  datetime(r.created_us / 1000000, 'unixepoch') AS created, r.id AS record
FROM devices AS d JOIN records AS r ON r.device = d.id
WHERE NOT EXISTS (
  SELECT 1 FROM records AS later
  WHERE (later.device, later.operation, later.kind, later.extent0, later.extent1, later.extent2, later.extent3)
      = (r.device, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3)
    AND (later.complete, later.created_us, later.id) > (r.complete, r.created_us, r.id));
COMMIT;
