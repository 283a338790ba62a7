<web-app/>
