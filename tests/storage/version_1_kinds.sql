BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE promptsweep_candidates (
	study INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	content TEXT NOT NULL, 
	trial INTEGER, 
	stop INTEGER, 
	published BOOLEAN NOT NULL, 
	PRIMARY KEY (study, number)
);
INSERT INTO "promptsweep_candidates" VALUES(1,0,'{"order":[0,1,2,3],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',0,16,1);
INSERT INTO "promptsweep_candidates" VALUES(1,1,'{"order":[0,2,1,3],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',1,16,1);
INSERT INTO "promptsweep_candidates" VALUES(1,2,'{"order":[1,2,0,3],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',2,16,1);
INSERT INTO "promptsweep_candidates" VALUES(1,3,'{"order":[2,0,3,1],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',3,16,1);
INSERT INTO "promptsweep_candidates" VALUES(1,4,'{"order":[0,2,3,1],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',4,16,1);
INSERT INTO "promptsweep_candidates" VALUES(2,0,'{"order":[0,1,2,3],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',0,4,1);
INSERT INTO "promptsweep_candidates" VALUES(2,1,'{"order":[2,0,3,1],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',1,4,1);
INSERT INTO "promptsweep_candidates" VALUES(3,0,'{"order":[0,1,2,3],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',0,4,0);
INSERT INTO "promptsweep_candidates" VALUES(3,1,'{"order":[2,0,3,1],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',1,4,0);
INSERT INTO "promptsweep_candidates" VALUES(3,2,'{"order":[3,1,0,2],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',2,4,0);
INSERT INTO "promptsweep_candidates" VALUES(3,3,'{"order":[1,3,2,0],"template":"Review: {text}\nSentiment: {label}","words":["class a","class b"],"instruction":"","format":"plain"}',3,4,0);
CREATE TABLE promptsweep_evaluations (
	study INTEGER NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	inputs VARCHAR(64) NOT NULL, 
	rows JSON NOT NULL, 
	labels JSON NOT NULL, 
	PRIMARY KEY (study, digest)
);
CREATE TABLE promptsweep_meta (
	format_version INTEGER NOT NULL, 
	PRIMARY KEY (format_version)
);
INSERT INTO "promptsweep_meta" VALUES(1);
CREATE TABLE promptsweep_studies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(512) NOT NULL, 
	"plan" TEXT NOT NULL, 
	setup TEXT, 
	host TEXT NOT NULL, 
	step INTEGER NOT NULL, 
	settled BOOLEAN NOT NULL, 
	evaluation VARCHAR(64), 
	announced INTEGER NOT NULL, 
	publisher TEXT, 
	publisher_deadline DOUBLE NOT NULL, 
	UNIQUE (name)
);
INSERT INTO "promptsweep_studies" VALUES(1,'reranked','{"settings":{"model":"standin","dtype":"auto","endpoint":null,"backend":"tests.standin:StandIn","label_column":"label","shots_per_class":null,"fit_examples":false,"example_sets":1,"retrieval":null,"templates":["Review: {text}\nSentiment: {label}"],"separator":"\n\n","label_words":[],"instructions":[""],"format":"auto","orderings":5,"propose":{"templates":0,"label_words":0},"trials":null,"sampler":"random","edits":null,"probes":16,"generation":{"temperature":1.0,"top_k":50,"no_repeat_ngrams":[],"min_words":1},"objective":"scaled_information","calibration":"auto","class_prior":null,"consensus":null,"racing":false,"top_k":4,"seed":7},"task":"reranked","classes":["class a","class b"],"examples":[{"fields":{"text":"a 0"},"label":"class a"},{"fields":{"text":"b 1"},"label":"class b"},{"fields":{"text":"a 2"},"label":"class a"},{"fields":{"text":"b 3"},"label":"class b"}],"example_sets":[[0,1,2,3]],"unlabelled":[{"text":"a 100"},{"text":"a 101"},{"text":"a 102"},{"text":"b 103"},{"text":"a 104"},{"text":"a 105"},{"text":"a 106"},{"text":"b 107"},{"text":"a 108"},{"text":"a 109"},{"text":"a 110"},{"text":"b 111"},{"text":"a 112"},{"text":"a 113"},{"text":"a 114"},{"text":"b 115"}],"tuning":[],"role":"search","origin":{"examples":"669dfa559db0dfc68ea382dd","unlabelled":"d9357ce828d7b79dbb27f8b0","model":"standin"},"notes":[]}','{"identity":"stand-in","dtype":"float32","probes":[{"text":"a 100"},{"text":"a 101"},{"text":"a 102"},{"text":"b 103"},{"text":"a 104"},{"text":"a 105"},{"text":"a 106"},{"text":"b 107"},{"text":"a 108"},{"text":"a 109"},{"text":"a 110"},{"text":"b 111"},{"text":"a 112"},{"text":"a 113"},{"text":"a 114"},{"text":"b 115"}],"formats":["plain"],"label_words":[["class a","class b"]],"label_checks":[],"anchors":[{"label":0,"place":[-2.668258975200979,2.668258975200979]},{"label":1,"place":[-4.412259563004733,4.412259563004733]},{"label":0,"place":[-1.7719733142648377,1.7719733142648377]},{"label":1,"place":[-1.1305792060636028,1.1305792060636028]}],"paraphrases":{},"notes":[]}','somewhere',2,1,NULL,2,'4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891270719198799127e+09);
INSERT INTO "promptsweep_studies" VALUES(2,'own objective','{"settings":{"model":"standin","dtype":"auto","endpoint":null,"backend":"tests.standin:StandIn","label_column":"label","shots_per_class":null,"fit_examples":false,"example_sets":1,"retrieval":null,"templates":["Review: {text}\nSentiment: {label}"],"separator":"\n\n","label_words":[],"instructions":[""],"format":"auto","orderings":2,"propose":{"templates":0,"label_words":0},"trials":null,"sampler":"random","edits":null,"probes":4,"generation":{"temperature":1.0,"top_k":50,"no_repeat_ngrams":[],"min_words":1},"objective":"tests.search.test_selection:most_of_the_first_class","calibration":"auto","class_prior":null,"consensus":null,"racing":true,"top_k":4,"seed":1},"task":"own objective","classes":["class a","class b"],"examples":[{"fields":{"text":"a 0"},"label":"class a"},{"fields":{"text":"b 1"},"label":"class b"},{"fields":{"text":"a 2"},"label":"class a"},{"fields":{"text":"b 3"},"label":"class b"}],"example_sets":[[0,1,2,3]],"unlabelled":[],"tuning":[],"role":"search","origin":{"examples":"669dfa559db0dfc68ea382dd","unlabelled":"4f53cda18c2baa0c0354bb5f","model":"standin"},"notes":[]}','{"identity":"stand-in","dtype":"float32","probes":[{"text":"b 314625"},{"text":"b 164564"},{"text":"b 887000"},{"text":"b 349123"}],"formats":["plain"],"label_words":[["class a","class b"]],"label_checks":[],"anchors":[],"paraphrases":{},"notes":[]}','somewhere',2,1,NULL,2,'4026531836-2297ab4f149e4b1d8e19da05d87159f3',1.79891270844601440428e+09);
INSERT INTO "promptsweep_studies" VALUES(3,'interrupted','{"settings":{"model":"standin","dtype":"auto","endpoint":null,"backend":"tests.standin:StandIn","label_column":"label","shots_per_class":null,"fit_examples":false,"example_sets":1,"retrieval":null,"templates":["Review: {text}\nSentiment: {label}"],"separator":"\n\n","label_words":[],"instructions":[""],"format":"auto","orderings":4,"propose":{"templates":0,"label_words":0},"trials":null,"sampler":"random","edits":null,"probes":4,"generation":{"temperature":1.0,"top_k":50,"no_repeat_ngrams":[],"min_words":1},"objective":"scaled_information","calibration":"marginal","class_prior":null,"consensus":null,"racing":true,"top_k":4,"seed":1},"task":"interrupted","classes":["class a","class b"],"examples":[{"fields":{"text":"a 0"},"label":"class a"},{"fields":{"text":"b 1"},"label":"class b"},{"fields":{"text":"a 2"},"label":"class a"},{"fields":{"text":"b 3"},"label":"class b"}],"example_sets":[[0,1,2,3]],"unlabelled":[],"tuning":[],"role":"search","origin":{"examples":"669dfa559db0dfc68ea382dd","unlabelled":"4f53cda18c2baa0c0354bb5f","model":"standin"},"notes":[]}','{"identity":"stand-in","dtype":"float32","probes":[{"text":"b 314625"},{"text":"b 164564"},{"text":"b 887000"},{"text":"b 349123"}],"formats":["plain"],"label_words":[["class a","class b"]],"label_checks":[],"anchors":[],"paraphrases":{},"notes":[]}','somewhere',1,0,NULL,-1,'4026531836-50beab78cf7f4e618a036902fab3949d',1.79891270992699623103e+09);
INSERT INTO "promptsweep_studies" VALUES(4,'waiting','{"settings":{"model":"standin","dtype":"auto","endpoint":null,"backend":"tests.standin:StandIn","label_column":"label","shots_per_class":null,"fit_examples":false,"example_sets":1,"retrieval":null,"templates":["Review: {text}\nSentiment: {label}"],"separator":"\n\n","label_words":[],"instructions":[""],"format":"auto","orderings":2,"propose":{"templates":0,"label_words":0},"trials":null,"sampler":"random","edits":null,"probes":4,"generation":{"temperature":1.0,"top_k":50,"no_repeat_ngrams":[],"min_words":1},"objective":"scaled_information","calibration":"auto","class_prior":null,"consensus":null,"racing":true,"top_k":4,"seed":1},"task":"waiting","classes":["class a","class b"],"examples":[{"fields":{"text":"a 0"},"label":"class a"},{"fields":{"text":"b 1"},"label":"class b"},{"fields":{"text":"a 2"},"label":"class a"},{"fields":{"text":"b 3"},"label":"class b"}],"example_sets":[[0,1,2,3]],"unlabelled":[],"tuning":[],"role":"search","origin":{"examples":"669dfa559db0dfc68ea382dd","unlabelled":"4f53cda18c2baa0c0354bb5f","model":"standin"},"notes":[]}',NULL,'somewhere',0,0,NULL,-1,NULL,0.0);
CREATE TABLE promptsweep_tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	study INTEGER NOT NULL, 
	inputs VARCHAR(64) NOT NULL, 
	number INTEGER NOT NULL, 
	start INTEGER NOT NULL, 
	stop INTEGER NOT NULL, 
	state VARCHAR(8) NOT NULL, 
	owner TEXT, 
	deadline DOUBLE NOT NULL, 
	leases INTEGER NOT NULL, 
	errors INTEGER NOT NULL, 
	error TEXT, 
	scores BLOB, 
	usage JSON, 
	content_key VARCHAR(64), 
	finished DOUBLE, 
	UNIQUE (study, inputs, number, start)
);
INSERT INTO "promptsweep_tasks" VALUES(1,1,'setup',0,0,0,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275644300794602e+09,1,0,NULL,NULL,'{"rows": 20}',NULL,1.79891269647298145291e+09);
INSERT INTO "promptsweep_tasks" VALUES(2,1,'probes',0,0,16,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275654499888415e+09,1,0,NULL,X'594883BEB41302C0737054C0512E10BE50714FBF15B946BF50AB47C051A419BE507C56BF5E1840BF2FE4F1BF81C090BE218653BFD7D642BF8B958EC06740E7BD351D07BF53E493BF233D3DC03CFC22BEECD71BC024A94EBEB13F8FC052B4E6BDE67254BFC9F941BF7B944CBF3F8549BF044287BF1EB315BF461B7FC09246F7BD','{"rows": 16}',NULL,1.79891269657698416712e+09);
INSERT INTO "promptsweep_tasks" VALUES(3,1,'probes',1,0,16,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275662401676181e+09,1,0,NULL,X'66DA78BE1E6307C0323422BFD9A97BBFA4763AC051C125BEDA5A84BFA66319BFD1439EBF9161F9BE216519BFB55984BFE90E8EBF4F910DBF67A439C07C9926BE02F392BE9A2FEFBFCC22F4BF88F88EBE30C109C0BD2673BE6C498EC00780E7BD136C85BF4F0418BF331A14BF788C88BF84F6ACBF7DC7DFBE33E7D3BFFB97ACBE','{"rows": 16}',NULL,1.79891269663298869136e+09);
INSERT INTO "promptsweep_tasks" VALUES(4,1,'probes',2,0,16,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275665201902387e+09,1,0,NULL,X'0DD6E5BD3D5590C0526B3CBE499727C0743CCFBDA6B6DAC0B42EA1BFD1F4F3BEB69FDEBD55269BC0C492D3BD6C06BAC010B5DBBD53D8A0C0D8FAB4BEAB5BCCBFEE8288BEA7B1FCBF6067E7BDD4668EC0ECBDD4BDE5F0B4C0A291EFBD62E685C03F94D1BD4B2BC5C086E2CFBDEA29D3C0094718BEA55A49C0DF0E59BFB7C23DBF','{"rows": 16}',NULL,1.7989126966539905071e+09);
INSERT INTO "promptsweep_tasks" VALUES(5,1,'probes',3,0,16,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275665600204472e+09,1,0,NULL,X'03F932BEAABE2EC0B65EFBBE24389DBFD14D2BBEFE4235C06D479DBE2D52E3BF2AABB9BE4A60C8BFF3AE17BF07AF85BFBF5AECBF474F95BED82E17BE7DBD4AC05C48A1BED20FDFBF48D36EBFB7A82BBFC02106BF23D194BF0F32AABFD048E4BE3D9194BEA13CEDBFEBCC8ABF966011BFD63BA4BEF507DCBFB1BAB9BE5E53C8BF','{"rows": 16}',NULL,1.79891269667998099325e+09);
INSERT INTO "promptsweep_tasks" VALUES(6,1,'probes',4,0,16,'done','4026531836-8fd20e549db946c49dccf746dc99be0b',1.79891275668199276927e+09,1,0,NULL,X'2E059EBEE884E2BF1EF2FCBDED2C77C00351E4BD2F5392C0D72F8FC03FC1E6BD5888EBBD37D189C0CC20EABD9D4D8BC0965838BEED912AC06986DEBF8CCCA1BEC8F705BEA90F66C0277BDFBD3FA799C09AD3F7BD574A7EC0F00AC0BF921EC4BE0E7B38BE17782AC0CC1127BE9F3039C0743929BF7C0672BFE95048C0141D19BE','{"rows": 16}',NULL,1.79891269670400023462e+09);
INSERT INTO "promptsweep_tasks" VALUES(7,2,'setup',0,0,0,'done','4026531836-2297ab4f149e4b1d8e19da05d87159f3',1.79891275779999113082e+09,1,0,NULL,NULL,'{}',NULL,1.79891269783801126475e+09);
INSERT INTO "promptsweep_tasks" VALUES(8,2,'probes',0,0,4,'done','4026531836-2297ab4f149e4b1d8e19da05d87159f3',1.79891275790198206896e+09,1,0,NULL,X'F2509BC0EF87DEBDD0DF50C06FA012BE17FF83BFB9DA19BF662FD6BFBE2DAABE','{"rows": 4}',NULL,1.7989126979330017567e+09);
INSERT INTO "promptsweep_tasks" VALUES(9,2,'probes',1,0,4,'done','4026531836-2297ab4f149e4b1d8e19da05d87159f3',1.79891275795999813075e+09,1,0,NULL,X'E52D77BE611208C027C3A4BF928AEDBEF85E7EBFDD4F20BFEE3379BF01F423BF','{"rows": 4}',NULL,1.79891269802698636052e+09);
INSERT INTO "promptsweep_tasks" VALUES(10,3,'setup',0,0,0,'done','4026531836-50beab78cf7f4e618a036902fab3949d',1.79891275906399536127e+09,1,0,NULL,NULL,'{}',NULL,1.79891269946001029021e+09);
INSERT INTO "promptsweep_tasks" VALUES(11,3,'probes',0,0,4,'done','4026531836-50beab78cf7f4e618a036902fab3949d',1.79891275954498267171e+09,1,0,NULL,X'F2509BC0EF87DEBDD0DF50C06FA012BE17FF83BFB9DA19BF662FD6BFBE2DAABE','{"rows": 4}',NULL,1.79891269957600235945e+09);
INSERT INTO "promptsweep_tasks" VALUES(12,3,'probes',1,0,4,'done','4026531836-50beab78cf7f4e618a036902fab3949d',1.79891275959201526642e+09,1,0,NULL,X'E52D77BE611208C027C3A4BF928AEDBEF85E7EBFDD4F20BFEE3379BF01F423BF','{"rows": 4}',NULL,1.79891269962400054925e+09);
INSERT INTO "promptsweep_tasks" VALUES(13,3,'probes',2,0,4,'open',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "promptsweep_tasks" VALUES(14,3,'probes',3,0,4,'open',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "promptsweep_tasks" VALUES(15,4,'setup',0,0,0,'open',NULL,0.0,0,0,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE promptsweep_workers (
	id VARCHAR(64) NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	deadline DOUBLE NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'reranked');
INSERT INTO "studies" VALUES(2,'own objective');
INSERT INTO "studies" VALUES(3,'interrupted');
INSERT INTO "studies" VALUES(4,'waiting');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
INSERT INTO "study_directions" VALUES(2,'MAXIMIZE',2,0);
INSERT INTO "study_directions" VALUES(3,'MAXIMIZE',3,0);
INSERT INTO "study_directions" VALUES(4,'MAXIMIZE',4,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_system_attributes" VALUES(1,1,'study:metric_names','["scaled_information"]');
INSERT INTO "study_system_attributes" VALUES(2,1,'dashboard:note_str:0','"## promptsweep\n\nBest prompt: trial 0\n\n```\nReview: a 0\nSentiment: class a\n\nReview: b 1\nSentiment: class b\n\nReview: a 2\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: {text}\nSentiment:\n```\n"');
INSERT INTO "study_system_attributes" VALUES(3,1,'dashboard:note_ver','2');
INSERT INTO "study_system_attributes" VALUES(4,2,'study:metric_names','["tests.search.test_selection:most_of_the_first_class"]');
INSERT INTO "study_system_attributes" VALUES(5,2,'dashboard:note_str:0','"## promptsweep\n\nBest prompt: trial 1\n\n```\nReview: a 2\nSentiment: class a\n\nReview: a 0\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: b 1\nSentiment: class b\n\nReview: {text}\nSentiment:\n```\n"');
INSERT INTO "study_system_attributes" VALUES(6,2,'dashboard:note_ver','2');
INSERT INTO "study_system_attributes" VALUES(7,3,'study:metric_names','["scaled_information"]');
INSERT INTO "study_system_attributes" VALUES(8,4,'study:metric_names','["scaled_information"]');
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'model','"standin"');
INSERT INTO "study_user_attributes" VALUES(2,1,'promptsweep_format_version','1');
INSERT INTO "study_user_attributes" VALUES(3,1,'best_trial','0');
INSERT INTO "study_user_attributes" VALUES(4,1,'best_prompt','"Review: a 0\nSentiment: class a\n\nReview: b 1\nSentiment: class b\n\nReview: a 2\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: {text}\nSentiment:"');
INSERT INTO "study_user_attributes" VALUES(5,2,'model','"standin"');
INSERT INTO "study_user_attributes" VALUES(6,2,'promptsweep_format_version','1');
INSERT INTO "study_user_attributes" VALUES(7,2,'best_trial','1');
INSERT INTO "study_user_attributes" VALUES(8,2,'best_prompt','"Review: a 2\nSentiment: class a\n\nReview: a 0\nSentiment: class a\n\nReview: b 3\nSentiment: class b\n\nReview: b 1\nSentiment: class b\n\nReview: {text}\nSentiment:"');
INSERT INTO "study_user_attributes" VALUES(9,3,'model','"standin"');
INSERT INTO "study_user_attributes" VALUES(10,3,'promptsweep_format_version','1');
INSERT INTO "study_user_attributes" VALUES(11,4,'model','"standin"');
INSERT INTO "study_user_attributes" VALUES(12,4,'promptsweep_format_version','1');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(2,1,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(3,1,'ordering',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "0 2 1 3", "1 2 0 3", "2 0 3 1", "0 2 3 1"]}}');
INSERT INTO "trial_params" VALUES(4,2,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(5,2,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(6,2,'ordering',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "0 2 1 3", "1 2 0 3", "2 0 3 1", "0 2 3 1"]}}');
INSERT INTO "trial_params" VALUES(7,3,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(8,3,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(9,3,'ordering',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "0 2 1 3", "1 2 0 3", "2 0 3 1", "0 2 3 1"]}}');
INSERT INTO "trial_params" VALUES(10,4,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(11,4,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(12,4,'ordering',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "0 2 1 3", "1 2 0 3", "2 0 3 1", "0 2 3 1"]}}');
INSERT INTO "trial_params" VALUES(13,5,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(14,5,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(15,5,'ordering',4.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "0 2 1 3", "1 2 0 3", "2 0 3 1", "0 2 3 1"]}}');
INSERT INTO "trial_params" VALUES(16,6,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(17,6,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(18,6,'ordering',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "2 0 3 1"]}}');
INSERT INTO "trial_params" VALUES(19,7,'template',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["Review: {text}\nSentiment: {label}"]}}');
INSERT INTO "trial_params" VALUES(20,7,'label_words',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["class a / class b"]}}');
INSERT INTO "trial_params" VALUES(21,7,'ordering',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["0 1 2 3", "2 0 3 1"]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'candidate','0');
INSERT INTO "trial_user_attributes" VALUES(2,1,'examples','"0 1 2 3"');
INSERT INTO "trial_user_attributes" VALUES(3,1,'global_entropy','0.37677016125643675');
INSERT INTO "trial_user_attributes" VALUES(4,1,'local_entropy','0.4235870297248637');
INSERT INTO "trial_user_attributes" VALUES(5,1,'label_mass','0.9048374175148097');
INSERT INTO "trial_user_attributes" VALUES(6,1,'probes','16');
INSERT INTO "trial_user_attributes" VALUES(7,2,'candidate','1');
INSERT INTO "trial_user_attributes" VALUES(8,2,'examples','"0 2 1 3"');
INSERT INTO "trial_user_attributes" VALUES(9,2,'global_entropy','0.6210863745552451');
INSERT INTO "trial_user_attributes" VALUES(10,2,'local_entropy','0.49705307973296653');
INSERT INTO "trial_user_attributes" VALUES(11,2,'label_mass','0.9048374134523345');
INSERT INTO "trial_user_attributes" VALUES(12,2,'probes','16');
INSERT INTO "trial_user_attributes" VALUES(13,3,'candidate','2');
INSERT INTO "trial_user_attributes" VALUES(14,3,'examples','"1 2 0 3"');
INSERT INTO "trial_user_attributes" VALUES(15,3,'global_entropy','0.37677016125643675');
INSERT INTO "trial_user_attributes" VALUES(16,3,'local_entropy','0.19643230815270513');
INSERT INTO "trial_user_attributes" VALUES(17,3,'label_mass','0.9048374179499388');
INSERT INTO "trial_user_attributes" VALUES(18,3,'probes','16');
INSERT INTO "trial_user_attributes" VALUES(19,4,'candidate','3');
INSERT INTO "trial_user_attributes" VALUES(20,4,'examples','"2 0 3 1"');
INSERT INTO "trial_user_attributes" VALUES(21,4,'global_entropy','0.5623351446188083');
INSERT INTO "trial_user_attributes" VALUES(22,4,'local_entropy','0.5034792217626776');
INSERT INTO "trial_user_attributes" VALUES(23,4,'label_mass','0.9048374141970177');
INSERT INTO "trial_user_attributes" VALUES(24,4,'probes','16');
INSERT INTO "trial_user_attributes" VALUES(25,5,'candidate','4');
INSERT INTO "trial_user_attributes" VALUES(26,5,'examples','"0 2 3 1"');
INSERT INTO "trial_user_attributes" VALUES(27,5,'global_entropy','0.5623351446188083');
INSERT INTO "trial_user_attributes" VALUES(28,5,'local_entropy','0.241585307127363');
INSERT INTO "trial_user_attributes" VALUES(29,5,'label_mass','0.9048374177301539');
INSERT INTO "trial_user_attributes" VALUES(30,5,'probes','16');
INSERT INTO "trial_user_attributes" VALUES(31,6,'candidate','0');
INSERT INTO "trial_user_attributes" VALUES(32,6,'examples','"0 1 2 3"');
INSERT INTO "trial_user_attributes" VALUES(33,6,'global_entropy','0.0');
INSERT INTO "trial_user_attributes" VALUES(34,6,'local_entropy','0.3514054539726618');
INSERT INTO "trial_user_attributes" VALUES(35,6,'label_mass','0.9048374214329789');
INSERT INTO "trial_user_attributes" VALUES(36,6,'probes','4');
INSERT INTO "trial_user_attributes" VALUES(37,7,'candidate','1');
INSERT INTO "trial_user_attributes" VALUES(38,7,'examples','"2 0 3 1"');
INSERT INTO "trial_user_attributes" VALUES(39,7,'global_entropy','0.5623351446188083');
INSERT INTO "trial_user_attributes" VALUES(40,7,'local_entropy','0.5902525870187865');
INSERT INTO "trial_user_attributes" VALUES(41,7,'label_mass','0.9048374171619382');
INSERT INTO "trial_user_attributes" VALUES(42,7,'probes','4');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,4.5004006923805828233e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,0.377189847400065,'FINITE');
INSERT INTO "trial_values" VALUES(3,3,0,3.9204236586411089771e-01,'FINITE');
INSERT INTO "trial_values" VALUES(4,4,0,3.96762292181747855401e-01,'FINITE');
INSERT INTO "trial_values" VALUES(5,5,0,4.53516066931779537885e-01,'FINITE');
INSERT INTO "trial_values" VALUES(6,6,0,1.63079535117959584233e-01,'FINITE');
INSERT INTO "trial_values" VALUES(7,7,0,4.99975252975103312547e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-02 17:58:16.818250','2027-01-02 17:58:16.818250');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-02 17:58:16.908133','2027-01-02 17:58:16.908133');
INSERT INTO "trials" VALUES(3,2,1,'COMPLETE','2027-01-02 17:58:16.966214','2027-01-02 17:58:16.966214');
INSERT INTO "trials" VALUES(4,3,1,'COMPLETE','2027-01-02 17:58:17.020864','2027-01-02 17:58:17.020864');
INSERT INTO "trials" VALUES(5,4,1,'COMPLETE','2027-01-02 17:58:17.072089','2027-01-02 17:58:17.072089');
INSERT INTO "trials" VALUES(6,0,2,'COMPLETE','2027-01-02 17:58:18.200607','2027-01-02 17:58:18.200607');
INSERT INTO "trials" VALUES(7,1,2,'COMPLETE','2027-01-02 17:58:18.280097','2027-01-02 17:58:18.280097');
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
CREATE INDEX promptsweep_unpublished ON promptsweep_candidates (study, published, trial);
CREATE INDEX promptsweep_queue ON promptsweep_tasks (state, study, id);
CREATE INDEX ix_promptsweep_tasks_content_key ON promptsweep_tasks (content_key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('promptsweep_studies',4);
INSERT INTO "sqlite_sequence" VALUES('promptsweep_tasks',15);
COMMIT;
