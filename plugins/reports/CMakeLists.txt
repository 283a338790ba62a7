reeve_add_module(ledger SOURCES ledger/ledger.cpp APPLICATION ${application} MODULE ledger BEANS)
reeve_add_module(web SOURCES web/web.cpp APPLICATION ${application} MODULE web DESCRIPTORS META-INF web/WEB-INF)
